// The parts of `plan.json` that decide what a run does. A scenario's options are checked as their flags are.
import { z } from "zod";
import { DEADLINE_PROFILES } from "./deadlines.js";
import { LAB_FLAVORS, LAB_PLATFORMS } from "./lab-choices.js";
import type { OwnContainer } from "./manifests.js";

const text = z.string().min(1);

export const generalPlan = z.object({
  seed: z.int().nonnegative(),
  /** Node names. Absent until the cluster has been read, unless the user named the survivor. */
  survivor: text.optional(),
  victims: z.string().array().optional(),
  /** The Node that the user named for a suite with one victim. */
  victim: text.optional(),
  /** The workloads under test, as `namespace/name` or `namespace/kind/name`. */
  pin: text.array().optional(),
  /** Where `--lab-bin` compares builds: by container, the short name of this run's binary. */
  builds: z.record(text, text).optional(),
});

export const labOptions = z.object({
  flavor: z.enum(LAB_FLAVORS),
  platform: z.enum(LAB_PLATFORMS),
  /** Absent where the nodes are simulated. */
  nodes: z.literal("real").optional(),
  /** The least number of workers. A suite's parts may need more. */
  workers: z.int().nonnegative().optional(),
  /** A folder laid out as cluster-etcd-operator's `bindata/etcd`, whose scripts and restore pods replace the lab's. */
  scripts: text.optional(),
  /** Such as `1.21` or `1.34.3`. Absent for the usual version. */
  kubernetes: text.optional(),
  /** Image archives that every node loads. */
  images: text.array().optional(),
  /** The suites that it has the parts for. */
  suites: text.array(),
  bugs: text.array(),
  /** The files and folders of `--lab-apply`, and the containers of their workloads. */
  manifests: text.array().optional(),
  containers: z.custom<OwnContainer[]>().optional(),
  /** By container: the binary to run, in place of any reference component, and arguments to add. */
  binaries: z.record(text, text),
  args: z.record(text, text.array()),
  /** A folder with etcd and the Kubernetes programs, in place of the ones that a first run installs. */
  programs: text.optional(),
  /** For `explore`, whose lab has one host: the workloads behind its proxy, and the controllers that it leaves out. */
  explored: z.object({ pins: text.array(), withoutControllers: text.array() }).optional(),
});

export const runConfig = z.object({
  suite: text,
  /** A suite of the user's own. It declares `suite`, or else takes the flags and the lab of that built-in one. */
  suiteFile: text.optional(),
  target: z.enum(["lab", "cluster"]),
  lab: labOptions,
  deadlines: z.enum(DEADLINE_PROFILES),
  requireExposure: z.boolean(),
});

export type GeneralPlan = z.infer<typeof generalPlan>;
export type LabOptions = z.infer<typeof labOptions>;
export type RunConfig = z.infer<typeof runConfig>;
