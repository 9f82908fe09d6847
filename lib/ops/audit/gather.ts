/** Every read of an audit. One that fails is noted, and the others go on. */
import { DescribeNetworkInterfacesCommand } from '@aws-sdk/client-ec2';
import type { Connection } from '../../aws/connection.js';
import { everyPage, listInstances } from '../../aws/ec2.js';
import { errorText } from '../../aws/errors.js';
import { listProfiles } from '../../aws/iam.js';
import { distinct } from '../../model/lists.js';
import { isLive } from '../../model/observed.js';
import { TAG, fromTagList, tagValue } from '../../model/tags.js';
import { FAMILIES } from '../../teardown/families/index.js';
import { survey } from '../../teardown/index.js';
import { clusterMarks } from '../tools.js';
import { askDeployment } from './deployment.js';
import type { Evidence, Nic, NotChecked } from './types.js';

export interface AuditOptions extends Pick<Evidence, 'known' | 'clusterKeys'> {
  /** Asked if it exists, as is every deployment that a tag names. */
  deployment: string;
}

/** Instances are listed in full anyway, and the tagging API goes on listing what is long deleted. */
const SURVEYED = FAMILIES.map(({ type }) => type).filter((type) => type !== 'instance' && type !== 'other');

/** Anyone can write a tag, and a value that no deployment could be called names none. */
const DEPLOYMENT_NAME = /^[A-Za-z][A-Za-z0-9-]{0,31}$/;

const listNics = (aws: Connection): Promise<Nic[]> =>
  everyPage(aws, 'NetworkInterfaces', DescribeNetworkInterfacesCommand, { MaxResults: 1000 }, (page) =>
    (page.NetworkInterfaces ?? []).map((one) => ({
      id: one.NetworkInterfaceId!,
      description: one.Description ?? '',
      instanceId: one.Attachment?.InstanceId,
      detached: one.Status === 'available',
      managed: one.RequesterManaged === true || (one.InterfaceType ?? 'interface') !== 'interface',
      tags: fromTagList(one.TagSet),
    })),
  );

export async function gather(
  aws: Connection,
  { deployment, known, clusterKeys }: AuditOptions,
): Promise<{ evidence: Evidence; notChecked: NotChecked[] }> {
  const notChecked: NotChecked[] = [];
  const attempt = <T>(what: string, read: Promise<T>): Promise<T | undefined> =>
    read.catch((error: unknown) => void notChecked.push({ what, why: errorText(error) }));

  // What a cluster may have left comes before its signs of life, so that one being built meanwhile counts as alive.
  const { matches, failedListings } = await survey({
    connection: aws,
    types: SURVEYED,
    // The empty prefix costs one listing of each type, however many keys there are to look for.
    match: { keyPrefixes: [''], test: (tags) => clusterMarks(tags, clusterKeys).length > 0 },
  });
  for (const { type, region, why } of failedListings)
    notChecked.push({ what: `clusters' tags on ${type} resources (${region})`, why });
  const [all, interfaces] = await Promise.all([
    attempt('instances, and so which clusters are alive', listInstances(aws)),
    attempt('network interfaces', listNics(aws)),
  ]);
  // After the instances, so that a new instance's profile does not look deleted.
  const profiles = await attempt('instance profiles', listProfiles(aws));
  const instances = all?.filter(isLive);

  const deployments: Evidence['deployments'] = new Map();
  const named = [...(instances ?? []), ...matches].flatMap(({ tags }) => tagValue(tags, TAG.deployment) ?? []);
  for (const name of distinct([deployment, ...named]).filter((one) => DEPLOYMENT_NAME.test(one))) {
    const answer = await attempt(`the records of the deployment "${name}"`, askDeployment(aws, name, notChecked));
    if (answer) deployments.set(name, answer);
  }
  const tagged = matches.filter(({ going }) => !going);
  return {
    evidence: {
      region: aws.region,
      now: Date.now(),
      instances,
      interfaces,
      profiles,
      tagged,
      deployments,
      known,
      clusterKeys,
    },
    notChecked: notChecked.toSorted((a, b) => a.what.localeCompare(b.what, 'en')),
  };
}
