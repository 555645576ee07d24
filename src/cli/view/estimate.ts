import { type Estimate, formatEstimate } from '../../lib/estimate.ts';
import { formatDuration, formatField } from './layout.ts';

export const formatEstimateField = (estimate: Estimate | undefined): string[] =>
  estimate ? formatField('Estimate', ...formatEstimate(estimate, 'en', formatDuration)) : [];
