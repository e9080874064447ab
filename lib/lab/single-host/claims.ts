// Stands in for a storage provisioner: every claim is bound to a volume of its own, which goes when the claim does.
import { at } from "../../objects/paths.js";
import { isDeleting, nameOf } from "../../objects/read.js";
import type { Claim, PersistentVolume } from "../../objects/types.js";
import { tolerate, type Api } from "../shared/api.js";
import { ControlLoop } from "../shared/control-loop.js";
import { PROVISIONED_LABEL } from "../shared/explored.js";

const CLAIMS = "/api/v1/persistentvolumeclaims";
const VOLUMES = "/api/v1/persistentvolumes";
const LABELS = { [PROVISIONED_LABEL]: "true" };

export function bindClaims(api: Api): void {
  const pass = async (): Promise<void> => {
    const volumes = await api.list<PersistentVolume>(`${VOLUMES}?labelSelector=${Object.keys(LABELS).join()}`);
    const claims = await api.list<Claim>(CLAIMS);
    const unbound = claims.filter((claim) => claim.status?.phase !== "Bound" && !isDeleting(claim));
    const released = volumes.filter(({ spec }) => !claims.some(({ metadata }) => metadata.uid === spec?.claimRef?.uid));
    await Promise.all([
      ...unbound.map((claim) => bind(api, claim).catch(tolerate(404, 409, 422))),
      ...released.filter((volume) => !isDeleting(volume)).map((volume) => api.delete(at(VOLUMES, nameOf(volume)))),
    ]);
  };
  new ControlLoop("claims", 1000, pass).wakeOn(api, CLAIMS).start();
}

async function bind(api: Api, { metadata: { name, namespace, uid }, spec = {} }: Claim): Promise<void> {
  const { accessModes, storageClassName, volumeMode, resources } = spec;
  const volumeName = spec.volumeName || `pvc-${uid}`;
  const capacity = resources?.requests;
  const claimRef = { name, namespace, uid };
  const volume = { accessModes, storageClassName, volumeMode, capacity, claimRef, hostPath: { path: "/nowhere" } };
  await api.create(VOLUMES, { metadata: { name: volumeName, labels: LABELS }, spec: volume }).catch(tolerate(409));
  const path = at(`/api/v1/namespaces/${namespace}/persistentvolumeclaims`, name);
  await api.patch(path, { metadata: { uid }, spec: { volumeName } });
  await api.patch(`${path}/status`, { metadata: { uid }, status: { phase: "Bound", accessModes, capacity } });
}
