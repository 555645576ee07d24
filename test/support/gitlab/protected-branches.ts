import { HttpError } from '../fake-forge.ts';

const matchesName = (pattern, branch) =>
  new RegExp(`^${pattern.replace(/[^\w*]/g, '\\$&').replaceAll('*', '.*')}$`).test(branch);

const listRules = (store, branch) => store.protectedBranches.filter(({ name }) => matchesName(name, branch));

const listGrants = (store, branch, action) =>
  listRules(store, branch).flatMap((rule) => rule[`${action}_access_levels`]);

const isRoleGrant = (grant) => !grant.user_id && !grant.group_id && !grant.deploy_key_id;

/** A grant names a user, a group or a minimum role, where 0 is no one. The most permissive matching rule applies. */
export function canMergeInto(store, user, branch) {
  if (listRules(store, branch).length === 0) return user.level >= 30;
  return listGrants(store, branch, 'merge').some((grant) =>
    isRoleGrant(grant)
      ? grant.access_level > 0 && user.level >= grant.access_level
      : grant.user_id === user.id || store.groups[grant.group_id]?.includes(user),
  );
}

/** The fields of the Branches API that summarize the rules. */
export function summarizeProtection(store, branch) {
  const allowsDevelopers = (action) =>
    listGrants(store, branch, action).some((grant) => isRoleGrant(grant) && grant.access_level === 30);
  return {
    protected: listRules(store, branch).length > 0,
    developers_can_merge: allowsDevelopers('merge'),
    developers_can_push: allowsDevelopers('push'),
  };
}

export function createProtectionRoutes(store) {
  function getGroupMember(_, groupId, userId) {
    const member = store.groups[groupId]?.find(({ id }) => id === Number(userId));
    if (!member) throw new HttpError(404, '404 Not found');
    return { id: member.id, username: member.username, access_level: member.level };
  }
  return [
    ['GET P/protected_branches', [], () => store.protectedBranches],
    ['GET /groups/(\\d+)/members/(\\d+)', [], getGroupMember],
  ];
}
