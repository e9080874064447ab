import { expect } from "chai";
import { auditLogOf } from "../../../lib/engine/audit-log.js";
import { layoutFrom, requireEndpointSurvives } from "../../../lib/distributions/kubeadm/inspect.js";
import { victimsNamedIn } from "../../../lib/distributions/openshift/ovn.js";
import { RefusedError } from "../../../lib/support/errors.js";

describe("the audit log of an API server", () => {
  const POLICY = "--audit-policy-file=/etc/policy.yaml";
  const podWith = (command: string[], mounts: Record<string, string>) => ({
    spec: {
      containers: [
        {
          name: "kube-apiserver",
          command,
          volumeMounts: Object.keys(mounts).map((mountPath) => ({ name: mountPath, mountPath })),
        },
      ],
      volumes: Object.entries(mounts).map(([name, path]) => ({ name, hostPath: path ? { path } : undefined })),
    },
  });

  const cases = {
    "under a mounted folder": [[POLICY, "--audit-log-path=/log/a/b.log"], { "/log/": "/srv/k8s" }, "/srv/k8s/a/b.log"],
    "as a mounted file": [[POLICY, "--audit-log-path", "/a.log"], { "/a.log": "/var/log/b.log" }, "/var/log/b.log"],
    "under the innermost mount": [[POLICY, "--audit-log-path=/a/b/c"], { "/a": "/x", "/a/b": "/y" }, "/y/c"],
    "in a shell's line": [["sh", "-c", `exec apiserver ${POLICY} --audit-log-path=/a/c`], { "/a": "/a" }, "/a/c"],
    "nowhere without a policy": [["--audit-log-path=/a/c"], { "/a": "/a" }],
    "nowhere if it goes to the output": [[POLICY, "--audit-log-path=-"], { "/": "/" }],
    "nowhere if a mount only begins like it": [[POLICY, "--audit-log-path=/audit/c"], { "/a": "/a" }],
    "nowhere on another kind of volume": [[POLICY, "--audit-log-path=/a/c"], { "/a": "" }],
  };
  for (const [where, [command, mounts, file]] of Object.entries(cases)) {
    it(`is found ${where}`, () => expect(auditLogOf(podWith(command, mounts))).to.equal(file));
  }
});

describe("kubeadm's masters", () => {
  const lines = [
    "    - --initial-advertise-peer-urls=https://[fd00::1]:2380",
    '    - "--name=cp-1"',
    "    - --data-dir=/mnt/etcd\r",
    "    - --advertise-address=fd00::1",
    "    - --secure-port=8443",
  ];

  it("are read from their manifests", () => {
    expect(layoutFrom(lines.join("\n"))).to.deep.equal({
      member: "cp-1",
      dataDir: "/mnt/etcd",
      peerUrl: "https://[fd00::1]:2380",
      apiAddress: "fd00::1",
      apiPort: "8443",
    });
    expect(layoutFrom(lines.slice(1).join("\n"))).to.equal(undefined);
  });

  it("must not have a victim as the API's address", () => {
    const roles = { victims: [{ name: "cp-2", address: "192.0.2.2", internalAddresses: ["10.0.0.2"] }] };
    expect(() => requireEndpointSurvives(["lb", "10.0.0.2"], roles)).to.throw(RefusedError, "leads to cp-2 itself");
    expect(() => requireEndpointSurvives(["lb", "10.0.0.20"], roles)).not.to.throw();
  });
});

describe("the victims that OVN's DaemonSet names", () => {
  const victims = [{ internalAddresses: ["10.0.0.1"] }, { internalAddresses: ["fd00::2"] }];
  const named = (text: string) => victimsNamedIn({ args: [text] }, victims).map((one) => victims.indexOf(one));

  it("are told by whole addresses, in a script or a URL", () => {
    expect(named("--db ssl:10.0.0.1:9641,ssl:[fd00::2]:9641")).to.deep.equal([0, 1]);
    expect(named('hosts="a"\n10.0.0.1\n')).to.deep.equal([0]);
    expect(named("ssl:10.0.0.12:9641 110.0.0.1 [fd00::20]")).to.deep.equal([]);
  });
});
