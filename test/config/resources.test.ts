import { expect, test } from 'vitest';
import { parseLayer } from '../../src/config/config-file.ts';
import { resolveResources } from '../../src/config/resources.ts';
import { KINDS } from '../../src/kinds/index.ts';

const resolveFromTexts = (...texts: string[]) =>
  resolveResources(
    texts.map((text) => parseLayer(KINDS, { name: 'codearmy.yaml', text: `resources:\n  ${text}` }, '/')),
  );

test('a later file changes only the keys that it names', () => {
  const home = 'gpu: {kind: Slurm, ssh: me@login, workdir: ~/jobs, env: {A: 1}, sbatch_args: --gres=gpu:1}';
  expect(resolveFromTexts(home, 'gpu: {capacity: 2, env: {B: b}}', 'local: {setup: make}')).toEqual({
    gpu: {
      kind: 'slurm',
      ssh: 'me@login',
      sshArgs: [],
      workdir: '~/jobs',
      sbatchArgs: ['--gres=gpu:1'],
      capacity: 2,
      setup: [],
      env: { A: '1', B: 'b' },
    },
    local: { kind: 'local', capacity: 1, setup: ['make'], env: {} },
  });
});

test.each([
  ['gpu: {workdir: /w}', /resources.gpu: needs "kind: slurm"/],
  ['gpu: {kind: slurm}', /needs a "workdir"/],
  ['gpu: {kind: slurm, workdir: jobs}', /workdir: must start with \//],
  ['gpu: {kind: slurm, workdir: /w, ssh: -p 22 login}', /options go in ssh_args/],
  ['gpu: {kind: slurm, workdir: /w, sbatch_args: [--export=ALL]}', /codearmy controls/],
  ['gpu: {kind: slurm, workdir: /w, sbatch: []}', /nearest valid one/],
  ['gpu: {kind: slurm, workdir: /w, env: {A B: c}}', /no shell accepts/],
  ['local: {ssh: login}', /is this machine/],
  ['local: {capacity: 0}', /1 or more/],
])('%s is refused', (text, message) => {
  expect(() => resolveFromTexts(text)).toThrow(message);
});
