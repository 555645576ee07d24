import { keepPreviousData } from '@tanstack/react-query';
import { Wrench } from 'lucide-react';
import { type ComponentProps, useLayoutEffect, useRef, useState } from 'react';
import { escapeControlCharacters } from '../../../src/lib/text.ts';
import type { ApiOutput } from '../../api/client.ts';
import { useApiQuery } from '../../api/queries.ts';
import { Button } from '../../components/button.tsx';
import { Disclosure } from '../../components/disclosure.tsx';
import { Markdown } from '../../components/markdown.tsx';
import { QueryView } from '../../components/query-view.tsx';
import { useMessages } from '../../messages/language.tsx';

type Output = ApiOutput<'GET /api/runs/:id/steps/:key/outputs'>[number];
type Entry = ApiOutput<'GET /api/runs/:id/steps/:key/outputs/:index'>['entries'][number];
type StepProps = { runId: string; stepKey: string };

const POLL_INTERVAL_MS = 300;
/** Within this distance of the end, the view keeps following new output. */
const FOLLOW_THRESHOLD_PX = 40;

/** Output causes no event, so the sizes of a running step's files are polled. */
export function StepOutput({ runId, stepKey, isRunning }: StepProps & { isRunning: boolean }) {
  const { task: labels } = useMessages();
  const options = { refetchInterval: isRunning && POLL_INTERVAL_MS };
  const query = useApiQuery('GET /api/runs/:id/steps/:key/outputs', { id: runId, key: stepKey }, options);
  return (
    <QueryView query={query}>
      {(outputs) =>
        outputs.length === 0 ? (
          <Log>{labels.noOutput}</Log>
        ) : (
          outputs.map((output) => <OutputFile key={output.index} runId={runId} stepKey={stepKey} output={output} />)
        )
      }
    </QueryView>
  );
}

/** Shows one page at a time, starting with the last, so that a log of any size takes the same memory. */
function OutputFile({ runId, stepKey, output: { index, size, command, stream } }: StepProps & { output: Output }) {
  const { task: labels } = useMessages();
  const [pageEnds, setPageEnds] = useState<number[]>([]);
  const input = { id: runId, key: stepKey, index, end: pageEnds.at(-1) ?? size };
  const options = { placeholderData: keepPreviousData, gcTime: 0 };
  const query = useApiQuery('GET /api/runs/:id/steps/:key/outputs/:index', input, options);
  const logRef = useRef<HTMLElement>(null);
  const isFollowingRef = useRef(true);
  useLayoutEffect(() => {
    if (query.data && isFollowingRef.current) logRef.current?.scrollTo({ top: logRef.current.scrollHeight });
  }, [query.data]);
  const caption = [command && `$ ${command}`, stream === 'stderr' && stream].filter(Boolean).join(' · ');
  return (
    <QueryView query={query}>
      {({ start, entries }) => (
        <>
          {caption && <code className="log-caption truncate">{escapeControlCharacters(caption)}</code>}
          <Log
            ref={logRef}
            onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
              isFollowingRef.current = scrollHeight - scrollTop - clientHeight < FOLLOW_THRESHOLD_PX;
            }}
          >
            {entries.map((entry, entryIndex) => (
              <EntryView key={entryIndex} entry={entry} />
            ))}
          </Log>
          {(start > 0 || pageEnds.length > 0) && (
            <div className="row log-paging">
              <Button disabled={start === 0} onClick={() => setPageEnds([...pageEnds, start])}>
                {labels.earlier}
              </Button>
              <Button disabled={pageEnds.length === 0} onClick={() => setPageEnds(pageEnds.slice(0, -1))}>
                {labels.later}
              </Button>
            </div>
          )}
        </>
      )}
    </QueryView>
  );
}

function EntryView({ entry: { type, text, detail } }: { entry: Entry }) {
  if (type === 'message') return <Markdown>{text}</Markdown>;
  if (type === 'output') return <pre>{escapeControlCharacters(text)}</pre>;
  const summary = (
    <>
      <Wrench />
      <code className="truncate">{escapeControlCharacters(text)}</code>
    </>
  );
  return (
    <Disclosure summary={summary}>
      <pre className="tool-detail">{escapeControlCharacters([text, detail].filter(Boolean).join('\n\n'))}</pre>
    </Disclosure>
  );
}

// biome-ignore lint/a11y/noNoninteractiveTabindex: a scrollable region must be reachable by keyboard
export const Log = (props: ComponentProps<'section'>) => <section className="log" tabIndex={0} {...props} />;
