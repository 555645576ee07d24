import { readText } from '../../../config/text-file.ts';
import { InputError } from '../../../lib/errors.ts';

export function readObjective(file: string): string {
  const objective = readText(file, 1).trim();
  if (!objective) throw new InputError(`${file}: is empty; write the objective in it`);
  return objective;
}
