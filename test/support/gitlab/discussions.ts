import { findOr404, HttpError } from '../fake-forge.ts';

export function createDiscussionRoutes(store, getMergeRequest) {
  const listThreads = (iid) => store.threads.filter(({ request }) => request === getMergeRequest(iid));

  function serializeThread({ id, isResolved, path, line, commit, notes }) {
    const position = path && { position_type: 'text', head_sha: commit, new_path: path, new_line: line };
    const fields = { type: path ? 'DiffNote' : 'DiscussionNote', position, resolvable: true, resolved: isResolved };
    return { id, individual_note: false, notes: notes.map((note) => ({ ...note, ...fields })) };
  }

  /** Every other note is a discussion of its own. */
  function listDiscussions(_, iid) {
    const threads = listThreads(iid);
    const otherNotes = getMergeRequest(iid).notes.filter((note) => !threads.some(({ notes }) => notes.includes(note)));
    return [
      ...otherNotes.map((note) => ({ id: `n${note.id}`, individual_note: true, notes: [note] })),
      ...threads.map(serializeThread),
    ];
  }

  function resolveThread({ resolved }, iid, id) {
    if (resolved === undefined) throw new HttpError(400, 'resolved is missing');
    const thread = findOr404(listThreads(iid), 'id', id);
    thread.isResolved = String(resolved) === 'true';
    return serializeThread(thread);
  }

  return [
    ['GET P/merge_requests/(\\d+)/discussions', [], listDiscussions],
    [
      'POST P/merge_requests/(\\d+)/discussions/(\\w+)/notes',
      ['body'],
      ({ body }, iid, id) => store.addThreadReply(findOr404(listThreads(iid), 'id', id), store.bot, body),
    ],
    ['PUT P/merge_requests/(\\d+)/discussions/(\\w+)', ['resolved'], resolveThread],
  ];
}
