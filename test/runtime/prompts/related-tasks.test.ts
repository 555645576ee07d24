import { describe, expect, test } from 'vitest';
import { buildRelatedTaskSections } from '../../../src/runtime/prompts/related-tasks.ts';
import { createPlan, createPlanTask, createScriptedRun } from '../reports/scripted-run.ts';

const createTasks = (prefix, count) => Array.from({ length: count }, (_, index) => createPlanTask(`${prefix}${index}`));

/** The sections for the running task `Own`. The tasks of `earlierTasks` land first, and the others never finish. */
async function buildSections(earlierTasks, ownFields, otherTasks = []) {
  const { record } = await createScriptedRun({
    plan: createPlan([...earlierTasks.map((task) => [task]), [createPlanTask('Own', ownFields), ...otherTasks]]),
    config: { parallel: 20 },
    script: ({ task }) => (task && !earlierTasks.some(({ id }) => id === task) ? 'hang' : undefined),
  }).play();
  const { tasks, inFlight } = record.state;
  return buildRelatedTaskSections(record, inFlight[tasks.Own.running].step, tasks.Own);
}

describe('buildRelatedTaskSections', () => {
  test('has the summaries of the tasks that changed its files, except for its dependencies', async () => {
    const sections = await buildSections(createTasks('T', 3), { files: ['src/T{0,1}.ts'], depends_on: ['T0'] });
    expect(sections).toBe(
      '## Landed tasks that changed your files, newest first\n\n- T1: Build T1 (src/T1.ts)\n  Wrote T1',
    );
  });

  test('lists at most 5 landed and 10 running tasks', async () => {
    const sections = await buildSections(createTasks('T', 7), { files: ['src'] }, createTasks('Other', 12));
    expect(sections.match(/^- T\d/gm)).toHaveLength(5);
    expect(sections.match(/^- Other/gm)).toHaveLength(10);
    expect(sections).toContain('and 2 more');
  });
});
