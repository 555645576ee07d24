import { type RepoFiles, readFileIfExists } from '../repo-files.ts';
import { normalizeLineEndings } from '../text-file.ts';

interface Rule {
  prerequisites: string[];
  recipe: string[];
}

/** Reads the explicit rules and the variables of the Makefile in `files`. Conditionals are not evaluated. */
export async function readMakefile(files: RepoFiles) {
  const name = ['GNUmakefile', 'makefile'].find((candidate) => files.names.includes(candidate)) ?? 'Makefile';
  const text = normalizeLineEndings(await readFileIfExists(files, name)).replaceAll('\\\n', ' ');
  const rules = new Map<string, Rule>();
  const variables = new Map([['MAKE', 'make']]);
  let currentRules: Rule[] = [];
  for (const line of text.split('\n')) {
    const [, variable, value = ''] = /^(\w+)\s*[:?]?=\s*([^#]*)/.exec(line) ?? [];
    if (variable) variables.set(variable, value.trim());
    if (line.startsWith('\t')) for (const rule of currentRules) rule.recipe.push(line.replace(/^[\s@+-]+/, ''));
    const [, targets, prerequisites = '', inlineRecipe] =
      /^([^\s#=:][^=:]*)::?(?![:=])([^#;]*)(?:;(.*))?/.exec(line) ?? [];
    if (!targets) continue;
    currentRules = splitWords(targets).map((target) => {
      const rule = rules.get(target) ?? { prerequisites: [], recipe: [] };
      rule.prerequisites.push(...splitWords(prerequisites));
      if (inlineRecipe) rule.recipe.push(inlineRecipe);
      rules.set(target, rule);
      return rule;
    });
  }
  const expandVariables = (line: string) =>
    line.replace(/\$[({](\w+)[)}]/g, (reference, variable) => variables.get(variable) ?? reference);
  return { rules, expandVariables };
}

const splitWords = (text: string): string[] => text.match(/\S+/g) ?? [];
