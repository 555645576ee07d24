// The text of findings and disputes, for the reports, the terminal and the dashboard. The caller escapes it.

const LABELS = {
  en: {
    evidence: 'Evidence: ',
    note: 'Note: ',
    disputed: 'Disputed: ',
    withdrawn: 'Withdrawn: ',
    upheld: 'Upheld: ',
  },
  zh: { evidence: '证据：', note: '备注：', disputed: '异议：', withdrawn: '已撤回：', upheld: '维持：' },
};
type Language = keyof typeof LABELS;

interface ReviewText {
  findings?: string[];
  evidence?: string[];
  notes?: string[];
}

interface DisputeText {
  finding: string;
  evidence: string;
  decision?: 'withdrawn' | 'upheld';
  reason?: string;
}

/** Each finding, followed by its evidence. */
export const formatReviewFindings = (
  { findings = [], evidence = [] }: ReviewText,
  language: Language,
  separator = '\n',
): string[] =>
  findings.map((finding, index) =>
    evidence[index] ? `${finding}${separator}${LABELS[language].evidence}${evidence[index]}` : finding,
  );

/** Each disputed finding, the executor's evidence, and the reviewer's answer if there is one. */
export const formatDisputes = (disputes: DisputeText[], language: Language, separator = '\n'): string[] =>
  disputes.map(({ finding, evidence, decision, reason }) => {
    const labels = LABELS[language];
    const answer = decision ? [`${labels[decision]}${reason}`] : [];
    return [finding, `${labels.disputed}${evidence}`, ...answer].join(separator);
  });

/** The findings, notes and disputes of a review's `report` as one list, for a view that has no headings. */
export function formatReviewItems(
  report: { verdict?: ReviewText; disputes?: DisputeText[] } | undefined,
  language: Language,
): string[] {
  const { verdict = {}, disputes = [] } = report ?? {};
  return [
    ...formatReviewFindings(verdict, language),
    ...(verdict.notes ?? []).map((note) => `${LABELS[language].note}${note}`),
    ...formatDisputes(disputes, language),
  ];
}
