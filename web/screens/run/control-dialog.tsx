import {
  Ban,
  Check,
  Compass,
  GitPullRequestArrow,
  MessageSquare,
  Pause,
  Play,
  RotateCw,
  Route,
  Undo2,
  Upload,
  X,
} from 'lucide-react';
import { type ApiInput, callApi, type Run } from '../../api/client.ts';
import { ActionDialog } from '../../components/action-dialog.tsx';
import { EnvironmentNotice } from '../../components/environment-notice.tsx';
import { Checkbox, type FormValues, TextArea, TextField } from '../../components/form.tsx';
import { useMessages } from '../../messages/language.tsx';

type Control = ApiInput<'POST /api/runs/:id/controls'>;
type Command = Exclude<Control['command'], 'followup' | 'takeover'>;

const CONTROLS = {
  pause: { icon: Pause, message: 'optional' },
  resume: { icon: Play, message: 'optional' },
  steer: { icon: Compass, message: 'required' },
  replan: { icon: Route, message: 'required' },
  update: { icon: GitPullRequestArrow, message: 'none' },
  abort: { icon: Ban, message: 'optional' },
  approve: { icon: Check, message: 'none' },
  answer: { icon: MessageSquare, message: 'required' },
  retry: { icon: RotateCw, message: 'optional' },
  cancel: { icon: X, message: 'optional' },
  submit: { icon: Upload, message: 'optional' },
  revert: { icon: Undo2, message: 'optional' },
  accept: { icon: Check, message: 'optional' },
} as const satisfies Record<Command, unknown>;

interface Props {
  run: Run;
  command: Command;
  task?: string;
}

export function ControlDialog({ run, command, task }: Props) {
  const { commands, fields } = useMessages();
  const { icon, message } = CONTROLS[command];
  const sendControl = async ({ getText, getNumber, getFlag }: FormValues, requestId: string) => {
    // The form has only the fields of `command`, so the others are undefined.
    const control = {
      id: run.id,
      command,
      task,
      message: getText('message'),
      requestId: message === 'required' || command === 'revert' ? requestId : undefined,
      now: getFlag('now'),
      budget: getNumber('budget'),
      parallel: getNumber('parallel'),
      env: getFlag('env'),
      allowRedBase: getFlag('allowRedBase'),
    };
    return (await callApi('POST /api/runs/:id/controls', control as Control)).effect ?? fields.recorded;
  };
  const variant = command === 'abort' || command === 'cancel' ? 'danger' : undefined;
  return (
    <ActionDialog {...commands[command]} icon={icon} variant={variant} onSubmit={sendControl}>
      {message === 'required' && <TextArea label={fields.message} name="message" required />}
      {message === 'optional' && <TextField label={fields.note} name="message" />}
      {(command === 'pause' || command === 'steer') && <Checkbox label={fields.now} name="now" />}
      {command === 'resume' && <ResumeFields run={run} />}
      {run.isEnded && <EnvironmentNotice />}
    </ActionDialog>
  );
}

function ResumeFields({ run }: { run: Run }) {
  const { fields } = useMessages();
  return (
    <>
      <div className="columns">
        <TextField
          label={fields.budget}
          name="budget"
          type="number"
          step="any"
          placeholder={run.budget.usd?.toString()}
        />
        <TextField label={fields.parallel} name="parallel" type="number" min="1" placeholder={String(run.parallel)} />
      </div>
      {run.hold === 'red_base' && <Checkbox label={fields.allowRedBase} name="allowRedBase" />}
      {!run.isEnded && (
        <div className="stack reveal-notice">
          <Checkbox label={fields.env} name="env" />
          <EnvironmentNotice />
        </div>
      )}
    </>
  );
}
