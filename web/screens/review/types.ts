import type { ApiOutput, Run } from '../../api/client.ts';

export type ChangedFiles = ApiOutput<'GET /api/runs/:id/files'>;
export type ChangedFile = ChangedFiles['files'][number];

export interface FileProps {
  run: Run;
  diff: ChangedFiles;
  file: ChangedFile;
}
