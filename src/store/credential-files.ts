// Reads the credentials in the files that `copy` puts into each worktree.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, extname } from 'node:path';
import { parseEnv } from 'node:util';
import type { Env } from '../platform/process/spawn.ts';

/** Larger files are data, not settings. */
const MAX_FILE_BYTES = 2 ** 18;
const SETTINGS_FILE = /\.(json|ya?ml|toml|ini|cfg|conf|properties|tfvars|vars)$|^\.\w+rc$|settings|config/i;
const CREDENTIAL_FILE = /secret|credential|passw|(^|[._-])(tokens?|(api)?keys?|pem|p8)($|[._-])|^id_|^[._]netrc$/i;
const CREDENTIAL_DIRECTORY = /^\.?(secrets?|credentials?)$/i;

/** Stricter than the rule for variables, because `key` and `auth` are common names in a settings file. */
const CREDENTIAL_NAME = /(pass(word|wd|phrase)|secret|token|_auth|(api|access|private|secret)[_-]?key(_base)?)/;
const ASSIGNMENT = new RegExp(
  String.raw`${CREDENTIAL_NAME.source}["']?[ \t]*(?:=>|[:=])[ \t]*(?:"([^"\s]+)"|'([^'\s]+)'|([^"'\s]+)(?=\s|$))`,
  'gi',
);
const NETRC_PASSWORD = /\bpassword\s+(\S+)/g;
const URL_PASSWORD = /:\/\/[^:/@\s]*:([^/@\s]+)@/g;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----([\s\S]*?)-----END/g;
/** Not the first line of an OpenSSH key, which is a header that other keys share. */
const KEY_LINE = /^(?!b3BlbnNzaC1rZXkt)[\w+/=]{40,}$/;
/** A placeholder or an expression, such as `${NPM_TOKEN}` or `os.getenv(NAME)`. */
const REFERENCE = /^\$[A-Z_]+$|\$[{(]|\{\{|<%|^[\w.]+[([]|^(process|import\.meta)\.env\./;

/** The variables of a `.env` file. For any other file, one variable with a secret's name for each credential in it. */
export function readCredentialFile(file: string): Env[] {
  const name = basename(file);
  const isEnvFile = name.includes('.env');
  const isCredentialFile = CREDENTIAL_FILE.test(name) || CREDENTIAL_DIRECTORY.test(basename(dirname(file)));
  if (!isEnvFile && !isCredentialFile && !SETTINGS_FILE.test(name)) return [];
  const stats = existsSync(file) ? statSync(file) : undefined;
  if (!stats?.isFile() || (!isEnvFile && stats.size > MAX_FILE_BYTES)) return [];
  const text = readFileSync(file, 'utf8');
  if (isEnvFile) return [parseEnv(text) as Env];

  const findValues = (pattern: RegExp) => [...text.matchAll(pattern)].map((match) => match.findLast(Boolean) ?? '');
  const holdsOneValue =
    isCredentialFile && /^(\.(key|token|secret|txt))?$/.test(extname(name)) && !/\s/.test(text.trim());
  const values = [
    // Outside a credential file, a value with no digit is more likely a label, such as a translation of "password".
    ...findValues(ASSIGNMENT).filter((value) => isCredentialFile || /\d/.test(value)),
    ...findValues(URL_PASSWORD),
    ...(name.endsWith('netrc') ? findValues(NETRC_PASSWORD) : []),
    // Line by line, so that a key is found however its line breaks are written.
    ...findValues(PRIVATE_KEY).flatMap((body) => body.split(/\s+|\\[rn]/).filter((line) => KEY_LINE.test(line))),
    ...(holdsOneValue ? [text.trim()] : []),
  ];
  return values.filter((value) => !REFERENCE.test(value)).map((value) => ({ SECRET: value }));
}
