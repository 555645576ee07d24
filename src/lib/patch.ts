/** `Object.assign`, with the keys and values of `changes` checked against `target`. */
export const patch = <T extends object>(target: T, changes: NoInfer<Partial<T>>): T => Object.assign(target, changes);
