// Runs a configuration through Renovate's own validator, extractor and updater, with no network.
// Usage: node renovate.mjs RENOVATE_FOLDER CONFIG FILE...   in the folder that holds the files
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [renovate, configFile, ...files] = process.argv.slice(2);
const load = (path) => import(pathToFileURL(`${renovate}/dist/${path}.js`));
const { GlobalConfig } = await load("config/global");
const { validateConfig } = await load("config/validation");
const { extractPackageFile } = await load("modules/manager/index");
const { get: versioning } = await load("modules/versioning/index");
const { getMatchingFiles } = await load("workers/repository/extract/file-match");
const { doAutoReplace } = await load("workers/repository/update/branch/auto-replace");

GlobalConfig.set({ localDir: process.cwd() });
const config = JSON.parse(readFileSync(configFile, "utf8"));
const { errors, warnings } = await validateConfig("repo", config);
const pins = [];
for (const manager of config.customManagers) {
  for (const packageFile of getMatchingFiles(manager, files)) {
    const read = () => readFileSync(packageFile, "utf8");
    const found = await extractPackageFile("regex", read(), packageFile, manager);
    for (const [depIndex, dep] of (found?.deps ?? []).entries()) {
      const { datasource, depName, currentValue } = dep;
      if (!versioning(dep.versioning).isSingleVersion(currentValue)) errors.push(dep);
      pins.push([packageFile, datasource, depName, currentValue]);
      const newValue = currentValue.replace(/\d+/, "999");
      const upgrade = { ...manager, ...dep, manager: "regex", packageFile, depIndex, newValue };
      await doAutoReplace(upgrade, read(), false);
    }
  }
}
console.log(JSON.stringify({ complaints: [...errors, ...warnings], pins }));
