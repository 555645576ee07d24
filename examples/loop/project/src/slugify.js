export const slugify = (title) => title.replaceAll(' ', '-');
