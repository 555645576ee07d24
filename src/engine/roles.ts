/** The built-in roles. A kind of run uses some of these, and may define more. */
export const ROLES = ['planner', 'plan_reviewer', 'executor', 'debugger', 'reviewer', 'architect', 'acceptor'] as const;

export type Role = string;

export const isBuiltInRole = (role: Role): boolean => ROLES.some((builtIn) => builtIn === role);

export const listEnabledRoles = (roles: Record<Role, unknown[]>): Role[] =>
  Object.keys(roles).filter((role) => roles[role]?.length);

/** The keys of `roles` that are not built in. */
export const listCustomRoles = (roles: object = {}): Role[] =>
  Object.keys(roles).filter((role) => !isBuiltInRole(role));
