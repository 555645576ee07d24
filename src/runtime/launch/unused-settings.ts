import type { RoleDefaults } from '../../config/config.ts';
import type { Layer } from '../../config/config-file.ts';
import type { KindConfigs } from '../../config/kind-config.ts';
import { getDefaultRoleInheritance } from '../../config/roles.ts';
import { listInapplicableSettings, listUnusableSettings } from '../../config/unusable-settings.ts';
import { createValidationError } from '../../config/yaml.ts';
import { isForgeId } from '../../engine/forges.ts';
import type { RunSpec } from '../../engine/spec.ts';

/**
 * Throws for inapplicable keys in a kind's own file, such as `batch.yaml`. A configuration file serves every kind of
 * run, so its keys are accepted: those of `configFile` are listed in `notes`, and all are saved in
 * `startSettingDigests`, so that `resume --config` accepts the same file.
 */
export function checkUnusedSettings(
  kinds: KindConfigs,
  spec: RunSpec,
  layers: Layer[],
  roleDefaults: RoleDefaults,
  configFile?: string,
): RunSpec {
  const roles = [...new Set(Object.entries(roleDefaults.roleInheritance ?? getDefaultRoleInheritance(layers)).flat())];
  for (const layer of roleDefaults.layers ?? []) {
    // `--local` turns off the forge that a trials file names, and each kind checks the roles of its own file.
    const unused = listInapplicableSettings(kinds, layer, spec, roles).filter(
      ({ path: [key] }) => !isForgeId(key) && key !== 'roles',
    );
    if (unused.length > 0) throw createValidationError(layer.source, unused);
  }
  const unusedKeys = layers
    .filter(({ source }) => source.name === configFile)
    .flatMap((layer) => listInapplicableSettings(kinds, layer, spec, roles))
    .map(({ path }) => path.join('.'));
  return {
    ...spec,
    notes: unusedKeys.length > 0 ? [...spec.notes, `This run does not use: ${unusedKeys.join(', ')}.`] : spec.notes,
    startSettingDigests: layers
      .flatMap((layer) => listUnusableSettings(kinds, layer, spec))
      .map(({ digest }) => digest),
  };
}
