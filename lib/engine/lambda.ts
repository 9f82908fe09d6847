/** Turns a handler into a Lambda function. Events are never logged: a stream record can hold user data. */
import { randomBytes } from 'node:crypto';
import { Logger } from '@aws-lambda-powertools/logger';
import type { Context as Invocation } from 'aws-lambda';
import { METRIC_DIMENSION, METRIC_NAMESPACE, type MetricName, readEnvironment } from '../model/environment.js';
import type { Registry } from '../model/registry.js';
import { timingOf } from '../model/timing.js';
import type { Context, Handler, Log } from '../store/context.js';

export type LambdaHandler = (event: unknown, invocation: Invocation) => Promise<unknown>;

interface Point {
  name: MetricName;
  value: number;
}

/** Most functions never have a metric, and need not start the library. */
async function publishMetrics(deployment: string, points: Point[]): Promise<void> {
  const { MetricUnit, Metrics } = await import('@aws-lambda-powertools/metrics');
  const metrics = new Metrics({ namespace: METRIC_NAMESPACE });
  // Powertools adds a `service` dimension, and an alarm sees a metric only under exactly the dimensions that it names.
  metrics.clearDefaultDimensions();
  metrics.setDefaultDimensions({ [METRIC_DIMENSION]: deployment });
  for (const { name, value } of points)
    metrics.addMetric(name, name.endsWith('Seconds') ? MetricUnit.Seconds : MetricUnit.Count, value);
  metrics.publishStoredMetrics();
}

/** Call once, as the process starts. @throws if the environment is not one that the stack wrote. */
export function lambda(kinds: Registry, handler: Handler, env: NodeJS.ProcessEnv = process.env): LambdaHandler {
  const { place, settings } = readEnvironment(env);
  const points: Point[] = [];
  let first: Invocation | undefined;
  let current: Invocation;
  let logger: Logger | undefined;

  /** Many invocations log nothing, so the logger is started by the first line. */
  const log = (level: keyof Log) => (message: string, fields?: object) => {
    const isNew = !logger;
    logger ??= new Logger({ serviceName: place.deployment });
    // Powertools reports the first invocation that it is given as the cold start.
    if (isNew) logger.addContext(first!);
    if (current !== first) logger.addContext(current);
    // Nested, so that a field called `message` or `level` is kept.
    logger[level](message, { fields });
  };

  const context: Context = {
    aws: { region: place.region },
    kinds,
    place,
    settings,
    timing: timingOf(settings),
    now: () => Date.now(),
    randomId: () => randomBytes(10).toString('hex'),
    log: { info: log('info'), warn: log('warn'), error: log('error') },
    metric: (name, value) => void points.push({ name, value }),
  };

  return async (event, invocation) => {
    first ??= invocation;
    current = invocation;
    try {
      return await handler(context, event);
    } finally {
      if (points.length > 0) await publishMetrics(place.deployment, points.splice(0));
    }
  };
}
