// What is known about single commands. A command that matches nothing here is never run.
import { joinPatterns } from '../../../lib/patterns.ts';

/** Installs, prints or arranges files for a CI runner. It checks nothing, so it is not reported as omitted. */
export const CI_SETUP_COMMAND = joinPatterns([
  /^(sudo )?(npm|pnpm|yarn|bun) (ci|i|install|add|config|ls|list|rm|uninstall)(\s|$)|^yarn( --|$)/,
  /^(sudo )?((python3? -m |uv )?pip[3x]? install|uv (sync|venv|(python|tool) install))(\s|$)/,
  /^(sudo )?((poetry|bundle|gem|go|cargo|brew|choco) install|(\S*\/)?composer (install|update|require|config))(\s|$)/,
  /^(go (get|env|version|mod download)|dotnet (tool )?restore|bundle config|git (config|fetch|submodule))(\s|$)/,
  /^(sudo )?(apt(-get)?|apk|dnf|yum|corepack|rustup|nvm)\s|^\S+ (--version|-v)$/,
  /^(echo|printf|export|set|source|mkdir|chmod|cat|ls|pwd|true|sleep)(\s|$)/,
]);

/** Only affects the build's own output, so a script may contain it. */
export const BUILD_LOCAL_COMMAND =
  /^(echo|true|exit 0|set -\w+( pipefail)?|(shx )?(mkdir|cp|chmod|rm|rimraf)(?!.*(\s['"]?[/~]|\.\.)))(\s|$)/;

/** Runs the command that follows it. */
export const WRAPPER = joinPatterns([
  /^(npx|bunx|uvx|(npm|pnpm|yarn|bundle|composer) exec|(poetry|pipenv|pdm) run|nyc|c8|cross-env)( --?[\w-]+(=\S+)?)* /,
  /^uv run( --(group|extra|with|python|package) \S+| --[\w-]+(=\S+)?)* /,
  /^(python3? -m|coverage run -m) |^(\.\/)?(vendor\/bin|node_modules\/\.bin)\//,
]);

export const PUBLISH_COMMAND = joinPatterns(
  [
    /publish|deploy|upload|(?<!--|-c |configuration[ =]|=)release|\b(push|login|scp|rsync|ssh|twine|gh)\b/,
    /\b(docker|kubectl|helm|terraform|aws|gcloud|vercel|netlify|wrangler|codecov|coveralls)\b/,
  ],
  'i',
);

export const WRITE_FLAG = joinPatterns([
  /\s--(fix|write|apply|watch|update|in-place|auto-?correct|bless|snapshot-update)[\w-]*(?![\w-]|=false)/,
  /\s-[wu](\s|$)/,
]);

interface Tool {
  pattern: RegExp;
  /** Commands of one suite differ only in their options, so one of them is enough. */
  suite?: string;
}

export const TOOLS: Tool[] = [
  { pattern: /^(jest|mocha|ava|tap|uvu|jasmine)(\s|$)|^(node|tsx) .*--test\b|^bun test\b/, suite: 'node' },
  { pattern: /^vitest(?! (watch|dev|bench|init|typecheck))(\s|$)(?!.*--typecheck)/, suite: 'node' },
  { pattern: /^(react-scripts|craco|ng) test(\s|$)/, suite: 'node' },
  { pattern: /^(pytest|unittest)(\s|$)/, suite: 'python' },
  { pattern: /^cargo (test|build|nextest run)(\s|$)/, suite: 'cargo' },
  { pattern: /^go (test|build)(\s|$)/, suite: 'go' },
  { pattern: /^(\.\/mvnw|mvn)( -\S+| clean| compile| test| verify| package)+$/, suite: 'java' },
  { pattern: /^(\.\/gradlew|gradle)( --(?!scan)\S+| clean| assemble| test| check| build)+$/, suite: 'java' },
  { pattern: /^rspec(\s|$)|^(rake|(bin\/)?rails) (test|spec)$/, suite: 'ruby' },
  { pattern: /^(phpunit|pest)(\s|$)/, suite: 'php' },
  { pattern: /^cmake (?!.*(install|-P|-E))|^ctest(?!.* -[DST])(\s|$)/, suite: 'cmake' },
  { pattern: /^dotnet (test|build)(\s|$)/, suite: 'dotnet' },
  // Linters and type checkers.
  { pattern: /^(eslint|oxlint|stylelint|standard|xo|markdownlint(-cli2)?|knip|publint|tsd|attw|svelte-check)(\s|$)/ },
  { pattern: /^(tsc|vue-tsc|tsgo|biome (check|lint|ci)|next lint|astro check|node --check|vitest .*typecheck)(\s|$)/ },
  { pattern: /^(ruff check|flake8|pylint|mypy|pyright|ty check|pycodestyle|codespell|bandit)(\s|$)/ },
  { pattern: /^(cargo (clippy|check|doc)|go vet|go mod verify|golangci-lint run|staticcheck|gofmt -[ld])(\s|$)/ },
  { pattern: /^(rubocop|standardrb)(?!.* -[aAx]\b)(\s|$)|^rake (rubocop|standard)$/ },
  { pattern: /^(phpstan|psalm(?!.*--alter)|phpcs|composer validate|shellcheck|actionlint|yamllint|typos)(\s|$)/ },
  // Formatters, only where they report instead of rewriting.
  { pattern: /^(prettier|oxfmt|black|isort|ruff format|(cargo|deno) fmt) (.* )?--(check|list-different)/ },
  { pattern: /^(prettier (.* )?-[cl]\b|dprint check|dotnet format .*--verify-no-changes|pint .*--test)/ },
  { pattern: /^(php-cs-fixer (check|fix .*--dry-run)|clang-format .*--dry-run)/ },
  // Bundlers, which write only build output.
  { pattern: /^((vite|next|nuxt|nuxi|astro|ng|nest|bun|react-scripts|vitepress|docusaurus|mkdocs) build)(\s|$)/ },
  { pattern: /^(tsup|tsdown|unbuild|obuild|rollup|esbuild|babel|webpack(?! serve)|sphinx-build)(\s|$)/ },
];
