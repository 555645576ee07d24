import { Link } from 'wouter';
import type { ApiOutput } from '../../api/client.ts';
import { useApiQuery } from '../../api/queries.ts';
import { Badge } from '../../components/badge.tsx';
import { Card } from '../../components/card.tsx';
import { ErrorMessage } from '../../components/query-view.tsx';
import { useLanguage, useMessages } from '../../messages/language.tsx';
import { getTaskUrl } from '../../urls.ts';

type Panel = ApiOutput<'GET /api/runs/:id/panels'>[number];

/** What is particular to the run's kind, such as a loop's rounds. */
export function KindPanels({ id }: { id: string }) {
  const { data: panels, error } = useApiQuery('GET /api/runs/:id/panels', { id, language: useLanguage() });
  if (!panels) return <ErrorMessage error={error} />;
  return panels.map((panel) => (
    <Card key={panel.title} title={panel.title}>
      {panel.type === 'table' && <PanelTable id={id} panel={panel} />}
      {panel.type === 'chart' && (
        // As an image, the SVG can run no script and load nothing.
        <img className="chart" alt={panel.title} src={`data:image/svg+xml,${encodeURIComponent(panel.svg)}`} />
      )}
      {panel.type === 'counts' && (
        <dl className="figures">
          {panel.counts.map(({ label, value }) => (
            <div key={label}>
              <dt>{label}</dt>
              <dd>
                <strong>{value}</strong>
              </dd>
            </div>
          ))}
        </dl>
      )}
    </Card>
  ));
}

function PanelTable({ id, panel: { columns, rows } }: { id: string; panel: Extract<Panel, { type: 'table' }> }) {
  const { run: labels } = useMessages();
  if (rows.length === 0) return <p className="card-body muted">{labels.nothingYet}</p>;
  const renderCell = ({ task, tone, cells }: (typeof rows)[number], index: number) => {
    if (index === 0 && task) return <Link href={getTaskUrl(id, task)}>{cells[index]}</Link>;
    return index === cells.length - 1 && tone ? <Badge tone={tone}>{cells[index]}</Badge> : cells[index];
  };
  return (
    <div className="table-scroller">
      <table className="table">
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column}>{column}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={row.cells.join('\n')}>
              {columns.map((column, index) => (
                <td key={column}>{renderCell(row, index)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
