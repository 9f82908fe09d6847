/** Lets the real SDK reach the local cloud with no socket. */
import type { Connection } from '../aws/connection.js';
import type { WireRequest, WireResponse } from './wire.js';

export type Transport = (request: WireRequest) => Promise<WireResponse>;

interface SdkRequest {
  method: string;
  path: string;
  query?: Record<string, string | string[] | null>;
  headers: Record<string, string>;
  body?: string | Uint8Array;
}

/** Every setting that the SDK would otherwise look for in the shell and in ~/.aws. */
const OWN_SETTINGS = {
  defaultsMode: 'legacy',
  retryMode: 'standard',
  maxAttempts: 3,
  useFipsEndpoint: false,
  useDualstackEndpoint: false,
  authSchemePreference: [],
  accountIdEndpointMode: 'disabled',
  endpointDiscoveryEnabled: false,
  disableClockSkewCorrection: true,
  userAgentAppId: 'muster-local',
  defaultUserAgentProvider: () => Promise.resolve([]),
};

/**
 * Writes only the credential scope, by which calls are routed. Nothing here checks a signature, so none is computed.
 */
class ScopeSigner {
  constructor(private readonly scope: { region: string; service: string }) {}

  sign(request: SdkRequest, options: { signingRegion?: string; signingService?: string } = {}): Promise<SdkRequest> {
    const { signingRegion = this.scope.region, signingService = this.scope.service } = options;
    const credential = `local/20260101/${signingRegion}/${signingService}/aws4_request`;
    request.headers['authorization'] = `AWS4-HMAC-SHA256 Credential=${credential}, SignedHeaders=host, Signature=0`;
    return Promise.resolve(request);
  }
}

function toWire({ method, path, query = {}, headers, body = '' }: SdkRequest): WireRequest {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values].flat().map((value) => `${encodeURIComponent(name)}=${encodeURIComponent(value ?? '')}`),
  );
  return {
    method,
    path: pairs.length > 0 ? `${path}?${pairs.join('&')}` : path,
    headers: Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value])),
    body: typeof body === 'string' ? Buffer.from(body) : Buffer.from(body.buffer, body.byteOffset, body.byteLength),
  };
}

export function connect(region: string, accessKeyId: string, transport: Transport): Connection {
  const requestHandler = {
    async handle(request: SdkRequest): Promise<unknown> {
      const { status, headers, body } = await transport(toWire(request));
      return { response: { statusCode: status, headers, body } };
    },
    updateHttpClientConfig(): void {},
    httpHandlerConfigs: (): object => ({}),
  };
  const connection = {
    ...OWN_SETTINGS,
    region,
    // Never connected to. If a client ever lost its request handler, it would reach a closed local port and not AWS.
    endpoint: 'http://127.0.0.1:9',
    credentials: { accessKeyId, secretAccessKey: 'local' },
    signerConstructor: ScopeSigner,
    requestHandler,
  };
  return connection;
}
