import { readdirSync, readFileSync, writeFileSync } from 'node:fs';

const titleOf = (file) => readFileSync(`notes/${file}`, 'utf8').split('\n')[0].replace('# ', '');
const links = readdirSync('notes').map((file) => `- [${titleOf(file)}](notes/${file})`);
writeFileSync('index.md', `# Notes\n\n${links.join('\n')}\n`);
