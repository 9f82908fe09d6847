import type { Tag, TagSpecification } from '@aws-sdk/client-ec2';
import { AwsError, invalidValue } from '../errors.js';
import { MAX_KEY_LENGTH, MAX_TAGS, MAX_VALUE_LENGTH, isReserved, tagsFrom, type Tags } from '../tags.js';

export function checkNotReserved(key: string): void {
  if (isReserved(key)) {
    throw invalidValue(
      `Value ( ${key} ) for parameter key is invalid. Tag keys starting with 'aws:' are reserved for internal use`,
    );
  }
}

/** The tags that a resource has after a caller adds some. */
export function withTags(current: Tags, added: Tag[]): Tags {
  for (const { Key = '', Value = '' } of added) {
    if (Key === '') throw invalidValue('Tag key cannot be null or empty.');
    if (Key.length > MAX_KEY_LENGTH)
      throw invalidValue(`Tag key exceeds the maximum length of ${MAX_KEY_LENGTH} characters`);
    if (Value.length > MAX_VALUE_LENGTH)
      throw invalidValue(`Tag value exceeds the maximum length of ${MAX_VALUE_LENGTH} characters`);
    checkNotReserved(Key);
  }
  const tags = { ...current, ...tagsFrom(added) };
  if (Object.keys(tags).filter((key) => !isReserved(key)).length > MAX_TAGS) {
    throw new AwsError('TagLimitExceeded', `The maximum number of tags for a resource (${MAX_TAGS}) has been reached.`);
  }
  return tags;
}

/** The tags for a new resource of `type`, from a call that creates resources of the types in `created`. */
export function specifiedTags(
  specifications: TagSpecification[] | undefined = [],
  type: string,
  created: string[] = [type],
): Tags {
  const unexpected = specifications.find((it) => !created.includes(it.ResourceType ?? ''));
  if (unexpected)
    throw invalidValue(`'${unexpected.ResourceType}' is not a valid taggable resource type for this operation.`);
  const [own, repeated] = specifications.filter((it) => it.ResourceType === type);
  if (!own) return {};
  if (repeated) throw invalidValue(`The same resource type may not be specified more than once in tag specifications`);
  if (!own.Tags?.length) throw invalidValue('Tag specification must have at least one tag');
  const tags = withTags({}, own.Tags);
  if (Object.keys(tags).length < own.Tags.length) throw invalidValue('Duplicate tag key specified.');
  return tags;
}

/** For an instance whose tags show in its metadata, where keys become parts of a path. */
export function checkMetadataKeys(tags: Tags): void {
  const bad = Object.keys(tags).find((key) => !/^[\w+\-=.,:@]+$/.test(key) || ['.', '..', '_index'].includes(key));
  if (bad === undefined) return;
  throw invalidValue(
    `'${bad}' is not a valid tag key. Tag keys must match pattern ([0-9a-zA-Z\\\\-_+=,.@:]{1,255}), and must not be a reserved name ('.', '..', '_index')`,
  );
}
