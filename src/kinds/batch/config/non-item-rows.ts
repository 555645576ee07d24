import { createLineError } from '../../../lib/errors.ts';
import { quoteValue } from '../../../lib/schema-fields.ts';
import type { Row } from './rows.ts';

const SUMMARY_LABEL = /^((grand|sub)[-_]?)?totals?$|^(sum|average|avg|count|summe|gesamt|[合总總小共]计|[合總小]計)$/i;
const SPREADSHEET_ERROR = /^#(N\/A|REF!|VALUE!|DIV\/0!|NAME\?|NUM!|NULL!|ERROR!|SPILL!)$/;

/**
 * Throws for a spreadsheet row that may be a total, a section title, a note or the header of another table.
 * `requiredFields` have no default in a template; `hasDefaults` is whether any other field has one.
 */
export function assertItemRows(file: string, rows: Row[], requiredFields: string[], hasDefaults: boolean): void {
  const columns = Object.keys(rows[0]?.fields ?? {}).filter((name) => name !== 'slug');
  const requiredColumns = columns.filter((name) => requiredFields.includes(name));
  const filledRows = rows.filter(({ fields }) => columns.some((name) => fields[name]));
  const isDense = filledRows.length * 2 > rows.length && !hasDefaults;
  const denseColumns = columns.filter((name) => isDense && filledRows.every(({ fields }) => fields[name]));
  // One column that is filled in most rows may just hold optional notes.
  const expectedColumns = requiredColumns.length > 0 || denseColumns.length < 2 ? requiredColumns : denseColumns;

  function findCause({ fields }: Row): string | undefined {
    const { slug = '' } = fields;
    const hasText = columns.some((name) => /\p{L}{4}|\p{Lo}{2}/u.test(fields[name] ?? ''));
    if (SUMMARY_LABEL.test(slug) && columns.length > 0 && !hasText) return 'a total';
    if (slug.toLowerCase() === 'slug' && columns.some((name) => fields[name]?.toLowerCase() === name))
      return 'the header of another table';
    const failedColumn = requiredColumns.find((name) => SPREADSHEET_ERROR.test(fields[name] ?? ''));
    if (failedColumn) return `a failed formula, since ${failedColumn} is ${fields[failedColumn]}`;
    const isBlank = expectedColumns.length > 0 && expectedColumns.every((name) => !fields[name]);
    return isBlank ? `a title or a note, since it has no ${expectedColumns.join(' or ')}` : undefined;
  }

  for (const row of rows) {
    const cause = findCause(row);
    if (!cause) continue;
    const message = `${quoteValue(row.fields.slug)} could be an item or ${cause}; delete the row, or fill it in`;
    throw createLineError(file, row.line, message);
  }
}
