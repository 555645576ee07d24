// Times `unique` on a fixed list, and prints its metrics as one JSON object.
import { unique } from './src/unique.js';

const DISTINCT = 1500;
const addresses = Array.from({ length: 4 * DISTINCT }, (_, i) => `user${(i * 7919) % DISTINCT}@example.invalid`);

const before = process.cpuUsage();
const result = unique(addresses);
const { user, system } = process.cpuUsage(before);

const correct = addresses.slice(0, DISTINCT).filter((address, i) => result[i] === address).length;
console.log(JSON.stringify({ cpu_ms: (user + system) / 1000, accuracy: correct / Math.max(DISTINCT, result.length) }));
