import { joinBlocks } from '../../../../lib/markdown.ts';
import { extractCriteria } from '../plans/checklist.ts';
import { describeContextBoxes, filterContextBoxes } from './checkbox-tasks.ts';
import { chainTasks, type ImportedTask, type TaskListImporter } from './importer.ts';
import { type Checkbox, formatHeading, type Section } from './outline.ts';

const STORY_HEADING = /^(?:\[([ xX])\] |[^\p{L}\p{N}]*)(US-(?:[A-Z]+-?)?\d+(?:\.\d+)?[a-z]?)\b[\s*\]:：.–—-]*(.*)/u;
/** The label of the criteria: in English, or any bold label. */
const CRITERIA_LABEL = /acceptance criteria|^\*\*.*[:：]\**$/i;

export const ralphMarkdownImporter: TaskListImporter = {
  format: 'Ralph PRD',
  matches: ({ sections }) =>
    groupStories(sections).stories.some((story) =>
      story.some(({ title, prose }) => [title, ...prose].some((line) => CRITERIA_LABEL.test(line.trim()))),
    ),
  read(file) {
    const { stories, otherSections } = groupStories(file.sections);
    const contextBoxes = otherSections.flatMap((section) =>
      filterContextBoxes(file, section, section.checkboxes.filter(isTopLevel)),
    );
    return {
      tasks: chainTasks(stories.map(readStory)),
      brief: formatSections(otherSections),
      notices: describeContextBoxes(contextBoxes),
      orderRule: 'one story at a time, in file order',
    };
  },
};

/** A story is its own section, followed by its subsections. */
type Story = [Section, ...Section[]];

function groupStories(sections: Section[]) {
  const stories: Story[] = [];
  const otherSections: Section[] = [];
  let story: Story | undefined;
  for (const section of sections) {
    if (STORY_HEADING.test(section.title)) {
      story = [section];
      stories.push(story);
    } else if (story && section.depth > story[0].depth) story.push(section);
    else {
      story = undefined;
      otherSections.push(section);
    }
  }
  return { stories, otherSections };
}

function readStory(story: Story): ImportedTask {
  const [{ title: heading, lines, line }, ...subsections] = story;
  const [, mark = '', id = '', title = ''] = STORY_HEADING.exec(heading) ?? [];
  const checkboxes = story.flatMap((section) => section.checkboxes);
  const goal = joinBlocks(lines.join('\n').trim(), formatSections(subsections));
  const isChecked = checkboxes.length > 0 && checkboxes.every((checkbox) => checkbox.mark === 'x');
  return {
    id,
    title: title.replace(/\*\*$/, '') || id,
    goal,
    acceptance: checkboxes.length > 0 ? checkboxes.map(({ text }) => text) : extractCriteria(goal),
    dependencies: [],
    status: isChecked || mark.trim() ? 'finished' : 'open',
    line,
  };
}

const isTopLevel = ({ parent }: Checkbox): boolean => !parent;

const formatSections = (sections: Section[]): string =>
  joinBlocks(...sections.flatMap((section) => [formatHeading(section), section.lines.join('\n').trim()]));
