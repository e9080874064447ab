import { option, type Option } from "../../config/option.js";

declare module "../../config/config.js" {
  interface Config {
    approverImage?: string;
    approverVerbosity?: number;
  }
}

export const APPROVER_OPTIONS: Option[] = [
  option.text("approver-image", {
    value: "image",
    help: "on a cluster, run the approver from this image during the drill",
    read(settings, { target }) {
      if (target === "cluster" || !settings.has("approver-image")) return settings.text("approver-image");
      return settings.refuse(
        "approver-image",
        "needs a cluster, since the lab pulls no images",
        "Use --lab-bin with a binary.",
      );
    },
    ofRun: true,
    namesPartOfCluster: true,
  }),
  option.count("approver-verbosity", {
    value: "level",
    help: "run the approver at this log level during the drill",
    max: 10,
    ofRun: true,
  }),
];
