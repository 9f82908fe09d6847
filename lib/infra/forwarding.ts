/** Where `forwardIamEvents` puts its stack. The command looks there too, so this imports no CDK. */
import { type Place, ruleName } from '../model/names.js';

/** The one region of each partition in which IAM's events appear. */
export function iamRegionOf(region: string): string {
  if (region.startsWith('us-gov-')) return 'us-gov-west-1';
  return region.startsWith('cn-') ? 'cn-north-1' : 'us-east-1';
}

/** One name may be deployed to several regions, and all of their forwarders meet in IAM's. */
export const forwardingRuleName = ({ deployment, region }: Place): string => ruleName(deployment, `iam-to-${region}`);

export const forwardingStackName = (place: Place): string => `Muster-${forwardingRuleName(place)}`;
