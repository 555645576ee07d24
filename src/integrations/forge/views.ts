import type { ForgeView } from '../../runtime/forge-view.ts';
import type { RunKind } from '../../runtime/run-kind.ts';

/** The members of `RunKind` that determine its comments and merge requests. */
export interface KindViews extends Pick<RunKind, 'view'> {
  forge?: ForgeView;
}

export const loadViews = async ({ view, loadForge }: RunKind): Promise<KindViews> => ({
  view,
  forge: await loadForge?.(),
});
