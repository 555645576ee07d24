import { KeyRound } from 'lucide-react';
import { saveToken } from '../api/token.ts';
import { Button } from '../components/button.tsx';
import { EmptyState } from '../components/empty-state.tsx';
import { Form, type FormValues, TextField } from '../components/form.tsx';
import { useMessages } from '../messages/language.tsx';

export function LoginScreen() {
  const { login } = useMessages();
  const signIn = ({ getText }: FormValues) => {
    saveToken(getText('token')?.split('#token=').at(-1) ?? '');
    location.reload();
  };
  return (
    <EmptyState icon={KeyRound} title={login.title}>
      <p>{login.hint}</p>
      <code>codearmy dashboard</code>
      <Form onSubmit={signIn}>
        <TextField label={login.token} name="token" type="password" pattern="[ -~]+" required />
        <Button type="submit" variant="primary">
          {login.title}
        </Button>
      </Form>
    </EmptyState>
  );
}
