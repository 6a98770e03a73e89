/** The server's life: finding it, starting, restarting and stopping it, and saying when that fails. */
import { homedir } from "node:os";
import { dirname } from "node:path";

import * as vscode from "vscode";
import { DidChangeConfigurationNotification } from "vscode-languageclient/node";

import { Client, currentSettings, type Commands } from "./client";
import type { FirstRun } from "./firstRun";
import { LensCommands } from "./lenses";
import { locateServer, type Located } from "./locate";
import type { InputQuestion } from "./protocol";
import type { PythonEnvironment } from "./pythonEnvironment";
import { input, pick } from "./questions";
import { serverPath } from "./settings";
import type { DocumentStatus } from "./status";
import type { StatusBar } from "./statusBar";

const MAX_EXITS = 3;
const EXIT_WINDOW_MS = 3 * 60_000;
const START_TIMEOUT_MS = 60_000;

export class Server {
  private client: Client | undefined;
  private located: Located | undefined;
  private wanted = false;
  private exitTimes: number[] = [];
  private queue = Promise.resolve();
  private readonly statuses = new vscode.EventEmitter<DocumentStatus>();
  readonly onStatus = this.statuses.event;
  private readonly heatChanges = new vscode.EventEmitter<void>();
  readonly onHeatChanged = this.heatChanges.event;
  /** The server's commands that this extension carries out itself. */
  readonly commands: Commands = new Map();
  readonly lenses = new LensCommands();

  constructor(
    private readonly output: vscode.LogOutputChannel,
    private readonly statusBar: StatusBar,
    private readonly python: PythonEnvironment,
    private readonly own: FirstRun,
  ) {}

  /** Sends one of Warplens's own requests, about a document if its URI is given. */
  async ask<T>(method: string, uri?: string, params: object = {}): Promise<T> {
    this.start();
    await this.queue;
    if (!this.client) throw new Error("The server isn't running.");
    const document = uri && this.client.code2ProtocolConverter.asUri(vscode.Uri.parse(uri));
    const { position } = params as { position?: vscode.Position };
    const place = position && { line: position.line, character: position.character };
    return this.client.sendRequest<T>(method, { ...params, position: place, textDocument: { uri: document } });
  }

  /** Runs one of the server's commands on a Python file. A line stands for the kernel there. */
  async execute(command: string, uri: string, line?: number): Promise<void> {
    this.start();
    await this.queue;
    if (!this.client) throw new Error("The server isn't running.");
    await this.client.sendRequest("workspace/executeCommand", { command, arguments: [uri, line ?? null] });
  }

  /** Starts the server the first time that it is needed. */
  start(): void {
    if (!this.wanted) void this.restart();
  }

  restart(): Promise<void> {
    this.wanted = true;
    return this.enqueue(async () => this.launch(await this.locate()));
  }

  /** Restarts if the search now leads somewhere else. */
  relocate(): void {
    if (!this.wanted) return;
    void this.enqueue(async () => {
      const located = await this.locate();
      if (JSON.stringify(located) !== JSON.stringify(this.located)) await this.launch(located);
    });
  }

  sendSettings(): void {
    void this.enqueue(async () => {
      const settings = { warplens: currentSettings() };
      await this.client?.sendNotification(DidChangeConfigurationNotification.type, { settings });
    });
  }

  stop(): Promise<void> {
    this.wanted = false;
    return this.enqueue(() => this.shutDown());
  }

  /** Runs one step at a time, so that two restarts can't leave two servers. */
  private enqueue(step: () => Promise<void>): Promise<void> {
    this.queue = this.queue.then(step).catch((error: unknown) => {
      this.output.error(String(error));
    });
    return this.queue;
  }

  private async locate(): Promise<Located> {
    const setting = serverPath(vscode.workspace.getConfiguration("warplens"));
    const interpreter = setting ? undefined : await this.python.interpreter();
    const ownInterpreter = this.own.interpreter;
    return locateServer({ setting, interpreter, searchPath: process.env.PATH ?? "", home: homedir(), ownInterpreter });
  }

  private async launch(located: Located): Promise<void> {
    await this.shutDown();
    this.located = located;
    if ("problem" in located) {
      const isUnset = !serverPath(vscode.workspace.getConfiguration("warplens"));
      this.fail("server not found", located.problem, isUnset);
      return;
    }
    this.statusBar.setServer({ state: "starting" });
    this.output.info(`Starting ${located.command} serve`);
    try {
      this.client = await this.connect(located.command);
      this.statusBar.setServer({ state: "running" });
    } catch (error) {
      this.output.error(String(error));
      this.fail("server failed", `The Warplens server (${located.command}) did not start. Its output says why.`);
    }
  }

  private connect(command: string): Promise<Client> {
    return new Promise((resolve, reject) => {
      const client: Client = new Client(command, this.output, this.commands, this.lenses, () => {
        if (this.client === client) this.recover();
        else reject(new Error("The server exited before it was ready."));
      });
      client.onRequest("warplens/pick", pick);
      client.onRequest("warplens/input", async (question: InputQuestion) => {
        // The example needs only Triton, which the server's environment is sure to have.
        const isExample = vscode.Uri.parse(question.uri).fsPath === this.own.pythonExample.fsPath;
        const program = isExample ? command : await this.python.interpreter();
        return input(question, program && dirname(program));
      });
      client.onNotification("warplens/status", (status: DocumentStatus) => {
        this.statusBar.setDocument(status);
        this.statuses.fire({ ...status, uri: vscode.Uri.parse(status.uri).toString() });
      });
      client.onNotification("warplens/heatChanged", () => {
        this.heatChanges.fire();
      });
      const timer = setTimeout(() => {
        client.serverProcess?.kill();
        reject(new Error("The server did not answer."));
      }, START_TIMEOUT_MS);
      client
        .start()
        .then(() => {
          // An older server would read Python as IR.
          if (client.initializeResult?.capabilities.executeCommandProvider?.commands.includes("warplens.capture")) client.servePython();
          resolve(client);
        }, reject)
        .finally(() => {
          clearTimeout(timer);
        });
    });
  }

  private async shutDown(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch((error: unknown) => {
      this.output.warn(`The server did not stop cleanly: ${String(error)}`);
    });
  }

  private recover(): void {
    this.client = undefined;
    const now = Date.now();
    this.exitTimes = [...this.exitTimes.filter((time) => now - time < EXIT_WINDOW_MS), now];
    if (this.exitTimes.length < MAX_EXITS) void this.restart();
    else this.fail("server stopped", "The Warplens server keeps exiting. Its output says why.");
  }

  private fail(summary: string, message: string, canInstall = false): void {
    this.output.error(message);
    this.statusBar.setServer({ state: "failed", summary, message });
    const buttons = [
      ...(canInstall ? [{ title: "Install", command: "warplens.installServer", args: [] }] : []),
      { title: "Open Setting", command: "workbench.action.openSettings", args: ["warplens.serverPath"] },
      { title: "Retry", command: "warplens.restartServer", args: [] },
      ...(canInstall ? [] : [{ title: "Show Output", command: "warplens.showOutput", args: [] }]),
    ];
    void vscode.window.showErrorMessage(message, ...buttons).then((button) => {
      if (button) void vscode.commands.executeCommand(button.command, ...button.args);
    });
  }
}
