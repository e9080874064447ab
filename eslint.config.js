import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import tseslint from "typescript-eslint";

const forbid = (...patterns) => ({ "no-restricted-imports": ["error", { patterns }] });
const lab = { regex: "(^|/)lab/", message: "The harness must not be able to tell the lab from a cluster." };

export default defineConfig(
  { ignores: ["dist", "artifacts"] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { languageOptions: { globals: { process: "readonly", console: "readonly", URL: "readonly" } } },
  {
    files: ["lib/**/*.ts", "suites/**/*.ts"],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] },
  },
  { files: ["lib/**/*.ts"], ignores: ["lib/cli/**", "lib/lab/**"], rules: forbid(lab) },
  {
    files: ["lib/checks/**/*.ts"],
    rules: forbid(lab, { regex: "^node:(fs|net|http|child_process)|/access/", message: "Checks do no I/O." }),
  },
  {
    files: ["suites/**/*.ts"],
    rules: forbid({
      regex: "^\\.(?!\\./lib/index\\.js$)",
      message: "Suites import only the public API, lib/index.ts.",
    }),
  },
);
