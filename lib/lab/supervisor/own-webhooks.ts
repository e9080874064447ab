import type { OwnManifest } from "../../config/manifests.js";
import { groupOf } from "../../objects/discovery.js";

type Manifest = OwnManifest["object"];

interface Webhook {
  clientConfig?: { caBundle?: string };
  rules?: { apiGroups?: string[] }[];
}

interface Definition {
  spec?: { conversion?: { webhook?: Webhook } };
}

export const isWebhookConfiguration = ({ apiVersion, kind }: Manifest): boolean =>
  apiVersion.startsWith("admissionregistration.k8s.io/") && kind.endsWith("WebhookConfiguration");

/** Those of a webhook configuration, or the one that converts a custom resource. */
function webhooksOf(object: Manifest): Webhook[] {
  if (isWebhookConfiguration(object)) return (object as { webhooks?: Webhook[] }).webhooks ?? [];
  return [
    (object.kind === "CustomResourceDefinition" && (object as Definition).spec?.conversion?.webhook) || [],
  ].flat();
}

export const clientConfigsOf = (object: Manifest): NonNullable<Webhook["clientConfig"]>[] =>
  webhooksOf(object).flatMap(({ clientConfig }) => clientConfig ?? []);

/** Whether it is a custom resource that a webhook among `manifests` may default, validate or convert. */
export function needsWebhook({ apiVersion }: Manifest, manifests: OwnManifest[]): boolean {
  const group = groupOf(apiVersion);
  const definitions = manifests.filter(
    ({ object }) =>
      object.kind === "CustomResourceDefinition" && object.metadata.name.replace(/^[^.]*\./, "") === group,
  );
  const rules = manifests.flatMap(({ object }) => webhooksOf(object)).flatMap(({ rules }) => rules ?? []);
  return definitions.some(
    ({ object }) => webhooksOf(object).length > 0 || rules.some(({ apiGroups }) => apiGroups?.includes(group)),
  );
}
