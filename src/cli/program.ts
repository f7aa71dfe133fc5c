import { createRequire } from 'node:module';
import { Command } from 'commander';
import { addAuditCommand } from './commands/audit.js';
import { addBackupCommand } from './commands/backup.js';
import { addCollectionsCommand } from './commands/collections.js';
import { addCompactCommand } from './commands/compact.js';
import { addConfigureCommand } from './commands/configure.js';
import { addCopyCommand } from './commands/copy.js';
import { addCountCommand } from './commands/count.js';
import { addDeleteCommand } from './commands/delete.js';
import { addDropCommand } from './commands/drop.js';
import { addEraseCommand } from './commands/erase.js';
import { addExportCommand } from './commands/export.js';
import { addGetCommand } from './commands/get.js';
import { addImportCommand } from './commands/import.js';
import { addInfoCommand } from './commands/info.js';
import { addKeygenCommand } from './commands/keygen.js';
import { addMcpCommand } from './commands/mcp.js';
import { addPlanCommand } from './commands/plan.js';
import { addRotateKeyCommand } from './commands/rotate-key.js';
import { addRouteCommand } from './commands/route.js';
import { addSearchCommand } from './commands/search.js';
import { addServeCommand } from './commands/serve.js';
import { addTuneCommand } from './commands/tune.js';
import { addVerifyCommand } from './commands/verify.js';
import { addExamples } from './options/arguments.js';
import { printable } from './output/output.js';
import { addUsageChecks } from './usage.js';

/** Every command. Each imports what is heavy only when it runs, so that all of them start quickly. */
const commandsByGroup: Record<string, ((program: Command) => unknown)[]> = {
  'Getting started:': [addKeygenCommand, addImportCommand, addSearchCommand, addMcpCommand],
  'Records:': [addGetCommand, addCountCommand, addDeleteCommand, addExportCommand],
  'Collections:': [addCollectionsCommand, addInfoCommand, addConfigureCommand, addTuneCommand, addDropCommand],
  'Operations:': [
    addServeCommand,
    addRouteCommand,
    addPlanCommand,
    addCompactCommand,
    addVerifyCommand,
    addBackupCommand,
    addCopyCommand,
    addRotateKeyCommand,
    addEraseCommand,
    addAuditCommand,
  ],
};

export function createProgram(): Command {
  const { version, description } = createRequire(import.meta.url)('../../package.json') as Record<string, string>;
  const program = new Command('onyx')
    .description(`${description}.`)
    .version(version)
    .exitOverride()
    .showHelpAfterError('Add --help for the arguments, the flags and an example.')
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .configureOutput({ outputError: (message, write) => write(message.replace(/.+/g, printable)) });
  for (const [group, commands] of Object.entries(commandsByGroup)) {
    program.commandsGroup(group);
    for (const addCommand of commands) addCommand(program);
  }
  for (const command of program.commands) addUsageChecks(command);
  program.helpCommand('help [command]', "show a command's arguments, flags and examples");
  return addExamples(
    program,
    'onyx keygen onyx.key && export ONYX_KEY_FILE=onyx.key',
    'onyx import ./data notes notes.parquet',
    'onyx search ./data notes --like note-17',
  );
}
