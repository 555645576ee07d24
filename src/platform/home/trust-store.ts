import { hash } from 'node:crypto';
import { join } from 'node:path';
import * as z from 'zod';
import { InputError } from '../../lib/errors.ts';
import { readJsonIfExists, writeJson } from '../fs/json-file.ts';
import { createHome } from './create.ts';
import type { HomePaths } from './paths.ts';

const TrustFile = z.object({ repository: z.string(), digests: z.array(z.string()) });

/** The values that the user trusts in one repository. The file is in `home.secrets`, which the sandbox hides. */
export class TrustStore {
  readonly #home: HomePaths;
  readonly #repository: string;
  readonly #file: string;
  readonly #digests: Set<string>;

  constructor(home: HomePaths, repository: string) {
    this.#home = home;
    this.#repository = repository;
    this.#file = join(home.secrets, 'trust', `${computeDigest(repository)}.json`);
    try {
      this.#digests = new Set(readJsonIfExists(this.#file, TrustFile)?.digests);
    } catch {
      throw new InputError(`${this.#file} is not a valid trust file. Delete it, then run: codearmy trust`);
    }
  }

  hasValue(value: string): boolean {
    return this.#digests.has(computeDigest(value));
  }

  async addValues(values: string[]): Promise<void> {
    if (values.every((value) => this.hasValue(value))) return;
    for (const value of values) this.#digests.add(computeDigest(value));
    createHome(this.#home);
    await writeJson(this.#file, { repository: this.#repository, digests: [...this.#digests] }, 0o600);
  }
}

/** A value may be an API key, so only its digest is stored. */
const computeDigest = (text: string): string => hash('sha256', text);
