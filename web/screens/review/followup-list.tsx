import { Link } from 'wouter';
import { escapeControlCharacters, getFirstLine } from '../../../src/lib/text.ts';
import { useApiQuery } from '../../api/queries.ts';
import { StateBadge } from '../../components/badge.tsx';
import { Disclosure } from '../../components/disclosure.tsx';
import { Markdown } from '../../components/markdown.tsx';
import { PlainText } from '../../components/plain-text.tsx';
import { getTaskUrl } from '../../urls.ts';

/** The follow-ups that were sent, with the executor's reply to each comment. */
export function FollowupList({ id }: { id: string }) {
  const { data: followups = [] } = useApiQuery('GET /api/runs/:id/followups', { id });
  if (followups.length === 0) return null;
  return (
    <div className="card followups">
      {followups.map(({ task, message, status, summary, comments }) => (
        <Disclosure
          key={task}
          summary={
            <>
              <code>{task}</code>
              <span className="truncate">{getFirstLine(message)}</span>
              <StateBadge state={status} />
            </>
          }
        >
          <div className="stack">
            {summary && <Markdown>{summary}</Markdown>}
            {comments.map(({ path, line, body, reply }, index) => (
              <div key={index} className="sent-comment">
                <code className="muted">{escapeControlCharacters(line ? `${path}:${line}` : path)}</code>
                <PlainText>{body}</PlainText>
                {reply && <Markdown>{`> ${reply}`}</Markdown>}
              </div>
            ))}
            <Link href={getTaskUrl(id, task)}>{task} →</Link>
          </div>
        </Disclosure>
      ))}
    </div>
  );
}
