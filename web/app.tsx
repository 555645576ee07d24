import { SearchX } from 'lucide-react';
import { Route, Switch } from 'wouter';
import { useConnection } from './api/live-updates.ts';
import { EmptyState } from './components/empty-state.tsx';
import { ErrorBoundary } from './components/error-boundary.tsx';
import { TopBar } from './components/top-bar.tsx';
import { useMessages } from './messages/language.tsx';
import { InboxScreen } from './screens/inbox/inbox-screen.tsx';
import { LoginScreen } from './screens/login-screen.tsx';
import { RunLayout } from './screens/run/run-layout.tsx';

export function App() {
  const messages = useMessages();
  const connection = useConnection();
  return (
    <>
      <a className="skip-link" href="#content">
        {messages.shell.skipToContent}
      </a>
      <TopBar connection={connection} />
      <main id="content">
        <ErrorBoundary>
          <Switch>
            {connection === 'unauthorized' && <Route component={LoginScreen} />}
            <Route path="/" component={InboxScreen} />
            <Route path="/runs/:id/*?">{({ id }) => <RunLayout key={id} id={id} />}</Route>
            <Route>
              <EmptyState icon={SearchX} title={messages.shell.notFound} />
            </Route>
          </Switch>
        </ErrorBoundary>
      </main>
    </>
  );
}
