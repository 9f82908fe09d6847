/** `ec2-muster/client`: for programs that ask for machines. It loads the DynamoDB client, and not CDK. */
export type { Cluster } from '../model/cluster.js';
export type { DriftDetail, MusterEvent, StatusChangedDetail } from '../model/events.js';
export type { Item } from '../model/item.js';
export type { Machine } from '../model/machine.js';
export type { Key, Kind } from '../model/names.js';
export type { InstanceProfile } from '../model/profile.js';
export type { Finding, FindingType, Phase, Reason, Status } from '../model/status.js';
export type { PendingEnding } from '../plan/pending.js';
export type { CancelledReplacement } from './cancel-replace.js';
export { MusterClient, type MusterClientOptions, type PutOptions, type Undeleted } from './client.js';
export type { DryRun } from './dry-run.js';
export type { Entry, ListOptions } from './entries.js';
export { MusterError, type MusterErrorCode } from './errors.js';
export type { ItemName } from './item-names.js';
export type { WaitOptions } from './wait.js';
