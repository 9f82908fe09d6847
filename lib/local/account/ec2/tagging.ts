import type { EC2, Filter, ResourceType, Tag, TagDescription } from '@aws-sdk/client-ec2';
import { requestTagContext, type Check } from '../access.js';
import { AwsError, invalidValue } from '../errors.js';
import type { Actions } from '../service.js';
import type { State } from '../state.js';
import { MAX_TAGS, isReserved, tagValue, tagsWithout } from '../tags.js';
import { checksOn } from './checks.js';
import { parseFilters, type Field } from './filters.js';
import { MAX_IDS, ec2Page, type Resource, type Table } from './table.js';
import { checkMetadataKeys, checkNotReserved, withTags } from './tag-rules.js';

function tagChecks(input: { Resources: string[]; Tags?: Tag[] }, state: State, action: string): Check[] {
  const context = requestTagContext(input.Tags);
  return input.Resources.flatMap((id) => {
    const table = state.tableOf(id);
    return table
      ? checksOn(state, action, table, id, context)
      : [{ action, resourceArn: state.arn('ec2', `*/${id}`), context, missing: true }];
  });
}

/** One id that is not found fails the whole batch. */
function targets(state: State, ids: string[]): { table: Table<Resource>; resource: Resource }[] {
  if (ids.length > MAX_IDS) throw invalidValue(`A call may name at most ${MAX_IDS} resources`);
  return ids.map((id) => {
    const table = state.tableOf(id);
    if (!table || table.kind.untaggable) throw new AwsError('InvalidID', `The ID '${id}' is not valid`);
    return { table, resource: table.require(id) };
  });
}

const TAG_FIELDS = new Map<string, (tag: TagDescription) => Field>([
  ['resource-id', (tag) => tag.ResourceId],
  ['resource-type', (tag) => tag.ResourceType],
  ['key', (tag) => tag.Key],
  ['value', (tag) => tag.Value],
  ['tag-key', (tag) => tag.Key],
  ['tag-value', (tag) => tag.Value],
]);

function tagReader(name: string): ((tag: TagDescription) => Field) | undefined {
  if (!name.startsWith('tag:')) return TAG_FIELDS.get(name);
  return (tag) => (tag.Key === name.slice(4) ? tag.Value : undefined);
}

/** For paging, a tag's position is computed from the positions of its table, of its resource, and of the tag itself. */
const PER_RESOURCE = 4 * MAX_TAGS;
const PER_TABLE = PER_RESOURCE * 1e9;

function* matchingTags(state: State, filters: Filter[], start: number): Iterable<[number, TagDescription]> {
  const parsed = parseFilters(filters, tagReader);
  const at = state.instances.readTime();
  for (const [rank, table] of state.allTables().entries()) {
    const first = rank * PER_TABLE;
    if (table.kind.untaggable || first + PER_TABLE <= start) continue;
    const narrowing = filters.flatMap(({ Name, Values }) => {
      if (Name === 'resource-id') return { Name: table.kind.idFilter, Values };
      return Name?.startsWith('tag:') ? { Name, Values } : [];
    });
    const from = Math.max(0, Math.floor((start - first) / PER_RESOURCE));
    for (const [place, { id, tags }] of table.matching(table.parse(narrowing), at, from)) {
      for (const [index, [Key, Value]] of Object.entries(tags).entries()) {
        const position = first + place * PER_RESOURCE + index;
        const tag = { ResourceId: id, ResourceType: table.kind.type as ResourceType, Key, Value };
        if (position >= start && parsed.every((filter) => filter.accepts(tag))) yield [position, tag];
      }
    }
  }
}

export const tagActions: Actions<EC2> = {
  CreateTags: {
    checks: tagChecks,
    run({ Resources, Tags }, state) {
      const changes = targets(state, Resources).map(({ table, resource }) => {
        const tags = withTags(resource.tags, Tags);
        if (state.instances.get(resource.id)?.metadata.instanceTags === 'enabled') checkMetadataKeys(tags);
        return { table, resource, tags };
      });
      for (const { table, resource, tags } of changes) table.update(resource, { tags });
      return {};
    },
  },
  DeleteTags: {
    checks: tagChecks,
    run({ Resources, Tags = [] }, state) {
      for (const { Key = '' } of Tags) checkNotReserved(Key);
      for (const { table, resource } of targets(state, Resources)) {
        const named = Tags.filter(
          ({ Key = '', Value }) => Value === undefined || Value === tagValue(resource.tags, Key),
        );
        // Naming no tags removes them all.
        const goes = (key: string): boolean =>
          Tags.length === 0 ? !isReserved(key) : named.some((tag) => tag.Key === key);
        table.update(resource, { tags: tagsWithout(resource.tags, goes) });
      }
      return {};
    },
  },
  DescribeTags: {
    run(input, state) {
      const { items, next } = ec2Page(state, input, (start) => matchingTags(state, input.Filters ?? [], start));
      return { Tags: items, NextToken: next };
    },
  },
};
