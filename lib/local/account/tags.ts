/** Never changed in place, so that an older reference still shows the tags as they were. */
export type Tags = Readonly<Record<string, string>>;

export const MAX_TAGS = 50;
export const MAX_KEY_LENGTH = 128;
export const MAX_VALUE_LENGTH = 256;

export const isReserved = (text: string): boolean => /^aws:/i.test(text);

/** Safe for keys such as `constructor`. */
export const tagValue = (tags: Tags, key: string): string | undefined =>
  Object.hasOwn(tags, key) ? tags[key] : undefined;

export const tagsFrom = (list: { Key?: string; Value?: string }[] = []): Tags =>
  Object.fromEntries(list.map(({ Key = '', Value = '' }) => [Key, Value]));

export const tagList = (tags: Tags): { Key: string; Value: string }[] =>
  Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));

/** AWS leaves the member out when there are no tags. */
export function tagListIfAny(tags: Tags): { Key: string; Value: string }[] | undefined {
  const list = tagList(tags);
  return list.length > 0 ? list : undefined;
}

export const tagsWithout = (tags: Tags, drop: (key: string, value: string) => boolean): Tags =>
  Object.fromEntries(Object.entries(tags).filter(([key, value]) => !drop(key, value)));
