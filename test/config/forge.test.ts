import { describe, expect, test } from 'vitest';
import { parseLayer } from '../../src/config/config-file.ts';
import { resolveForgeSpec, resolveForgeSpecs } from '../../src/config/forge.ts';
import { findForge } from '../../src/engine/forges.ts';
import { KINDS } from '../../src/kinds/index.ts';

const parseLayers = (...files) => files.map((text) => parseLayer(KINDS, { name: 'codearmy.yaml', text }, '/'));
const readGitlabSpec = (...files) => resolveForgeSpec('gitlab', parseLayers(...files));
const HOME = 'gitlab: {url: "https://GitLab.example.com/api/v4/"}';

test("the home's file may set url, a repository's file may set project, and a later file may disable GitLab", () => {
  const project = 'gitlab: {project: /lab/sub/app.git, issue: "#12"}';
  expect(readGitlabSpec(HOME)).toBeUndefined();
  expect(readGitlabSpec(HOME, project)).toEqual({
    url: 'https://gitlab.example.com',
    project: 'lab/sub/app',
    issue: 12,
  });
  expect(readGitlabSpec(HOME, project, 'gitlab: false')).toBeUndefined();
});

test('a run that moves to another project drops its issue number', () => {
  const previous = { url: 'https://a.example', project: 'lab/app', issue: 12 };
  const getRevisedIssue = (change) => resolveForgeSpec('gitlab', parseLayers(`gitlab: {${change}}`), previous).issue;
  expect(['target: next', 'project: lab/other', 'project: lab/other, issue: 3'].map(getRevisedIssue)).toEqual([
    12,
    undefined,
    3,
  ]);
});

test.each([
  ['{project: lab/app}', 'needs a "url"'],
  ['{url: "https://a.example", issue: 3}', 'needs a "project"'],
  ['{url: a.example, project: 1}', 'must be the address of a GitLab'],
  ['{url: "https://me:pw@a.example", project: 1}', 'set GITLAB_TOKEN instead'],
  ['{url: "https://a.example", project: "https://a.example/lab/app"}', 'such as group/project'],
  ['{url: "https://a.example", project: 1, issue: 0}', 'a whole number'],
])('gitlab: %s is refused', (value, message) => {
  expect(() => readGitlabSpec(`gitlab: ${value}`)).toThrow(message);
});

describe('two forges', () => {
  const GITHUB = 'github: {repository: owner/app}';
  const GITLAB = 'gitlab: {url: "https://a.example", project: lab/app}';
  const readForge = (...files) => findForge(resolveForgeSpecs(parseLayers(...files)));

  test('the last layer that names one decides', () => {
    expect(readForge(GITLAB, GITHUB)).toEqual({ id: 'github', url: 'https://github.com', project: 'owner/app' });
    expect(readForge(GITHUB, GITLAB).id).toBe('gitlab');
    expect(readForge(GITHUB, HOME).id).toBe('github');
  });

  test('one file may not set both', () => {
    expect(() => readForge(`${GITHUB}\n${GITLAB}`)).toThrow('a run reports to one forge');
  });

  test("a trials file's project belongs to the forge that is configured", () => {
    const [layer] = parseLayers('github: {url: "https://b.example"}');
    const specs = resolveForgeSpecs([layer, { source: layer.source, forgeProject: 'owner/app' }]);
    expect(findForge(specs)).toEqual({ id: 'github', url: 'https://b.example', project: 'owner/app' });
  });
});
