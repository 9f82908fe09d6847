import type { AwsResource } from './family.js';

/** The ties between listed resources, whichever end reported them. A tie to something unlisted is dropped. */
export interface Ties {
  /** What must go before it can. */
  holders(resource: AwsResource): AwsResource[];
  /** What must drop a reference to it first. */
  referrers(resource: AwsResource): AwsResource[];
  /** What AWS deletes it along with. */
  parent(resource: AwsResource): AwsResource | undefined;
  children(resource: AwsResource): AwsResource[];
}

export function tiesOf(resources: ReadonlyMap<string, AwsResource>): Ties {
  const holders = new Map<string, Set<AwsResource>>();
  const referrers = new Map<string, Set<AwsResource>>();
  const children = new Map<string, Set<AwsResource>>();
  const parents = new Map<string, AwsResource>();

  function tie(index: Map<string, Set<AwsResource>>, key: string, other: AwsResource | undefined): void {
    if (other && other.key !== key) index.set(key, (index.get(key) ?? new Set<AwsResource>()).add(other));
  }
  function adopt(parent: AwsResource | undefined, child: AwsResource | undefined): void {
    if (!parent || !child) return;
    parents.set(child.key, parent);
    tie(children, parent.key, child);
  }

  const aliases = new Map([...resources.values()].map(({ alias, key }) => [alias, key]));
  for (const resource of resources.values()) {
    for (const key of resource.holds ?? []) tie(holders, aliases.get(key) ?? key, resource);
    for (const key of resource.heldBy ?? []) tie(holders, resource.key, resources.get(key));
    for (const key of resource.refersTo ?? []) tie(referrers, key, resource);
    for (const key of resource.takes ?? []) adopt(resource, resources.get(key));
    if (resource.goesWith) adopt(resources.get(resource.goesWith), resource);
  }

  return {
    holders: (resource) => [...(holders.get(resource.key) ?? [])].filter(({ key }) => parents.get(key) !== resource),
    referrers: ({ key }) => [...(referrers.get(key) ?? [])],
    parent: ({ key }) => parents.get(key),
    children: ({ key }) => [...(children.get(key) ?? [])],
  };
}
