import * as vscode from "vscode";
import { ALL, type Arguments, type Command, type Results } from "./api";
import type { EquationsViews } from "./equations";
import { isModel, isSame } from "./files";
import { split } from "./names";
import type { Server } from "./server";
import { entriesOf, fullNameAt } from "./symbols";
import { messageOf } from "./tasks";

/** Long enough for an edit to reach the server first, and too short to notice. */
const SETTLE_MS = 30;
const FEW_SUBMODELS = 100;

/** The model that the panels, the lists and the status item show. */
export class ActiveModel {
  uri?: vscode.Uri;
  /** The module files that were reached from it, each with its submodel. */
  readonly moduleFiles = new Map<string, string>();
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly switched = new vscode.EventEmitter<void>();
  readonly onDidSwitch = this.switched.event;
  private edits: Promise<unknown> = Promise.resolve();
  private knownSubmodels?: Promise<string[]>;
  private timer?: NodeJS.Timeout;

  constructor(
    context: vscode.ExtensionContext,
    private readonly server: Server,
    private readonly views: EquationsViews,
  ) {
    context.subscriptions.push(
      vscode.window.onDidChangeActiveTextEditor((editor) => this.follow(editor)),
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (isModel(document)) this.touch();
      }),
      server.onDidChangeElsewhere(() => this.touch()),
      server.onDidChangeState(() => this.touch()),
    );
    [...vscode.window.visibleTextEditors, vscode.window.activeTextEditor].forEach((editor) =>
      this.follow(editor),
    );
  }

  /** Shows a file's model. A module file of the model that is shown leaves that in place. */
  select(file: vscode.Uri): void {
    const uri = this.views.modelOf(file);
    if (isSame(uri, this.uri) || this.moduleFiles.has(uri.toString())) return;
    this.uri = uri;
    this.moduleFiles.clear();
    void vscode.commands.executeCommand("setContext", "stockflow.hasModel", true);
    this.touch();
    this.switched.fire();
  }

  required(): vscode.Uri {
    if (!this.uri) throw new Error("Open a .stmx, .xmile or .eqn file first.");
    return this.uri;
  }

  /** Asks about the model as it is on screen, with what is typed in its equations views. */
  async ask<Name extends Command>(
    name: Name,
    argument: Arguments[Name],
    token?: vscode.CancellationToken,
  ): Promise<Results[Name]> {
    const uri = this.required().toString();
    return this.server.call(name, { ...argument, uri, draft: true }, token);
  }

  /** The change comes back as one text edit, which the editor can undo. Edits are made in order. */
  edit<Name extends Command>(name: Name, argument: Arguments[Name]): Promise<void> {
    const [uri, files] = [this.required().toString(), this.files()];
    const done = this.edits.then(async () => {
      // The server keeps its edits to a closed file to itself, where nobody would see or save them.
      for (const file of files) await vscode.workspace.openTextDocument(file);
      // The edit is meant for the model as the panels show it.
      if (name !== "undo" && name !== "redo")
        for (const document of this.unsaved()) await this.views.passOn(document);
      await this.server.call(name, { ...argument, uri });
      this.touch();
    });
    this.edits = done.catch(() => undefined);
    return done;
  }

  async save(): Promise<void> {
    await this.edits;
    for (const document of this.unsaved()) await document.save();
  }

  submodels(): Promise<string[]> {
    const list = async (limit: number) =>
      (await this.ask("inspect_model", { limit, include_validation: false })).model.submodels;
    // The limit also holds for the variables, which are not wanted, so a small one is tried first.
    this.knownSubmodels ??= list(FEW_SUBMODELS)
      .then((some) => (some.length < FEW_SUBMODELS ? some : list(ALL)))
      .then((all) => all.sort((a, b) => a.localeCompare(b)));
    return this.knownSubmodels;
  }

  private files(): vscode.Uri[] {
    return [this.required(), ...[...this.moduleFiles.keys()].map((own) => vscode.Uri.parse(own))];
  }

  /** Its files and their views. */
  private unsaved(): vscode.TextDocument[] {
    const files = this.files();
    return vscode.workspace.textDocuments.filter(
      ({ isDirty, uri }) => isDirty && files.some((file) => isSame(file, this.views.modelOf(uri))),
    );
  }

  private follow(editor: vscode.TextEditor | undefined): void {
    if (!editor || !isModel(editor.document)) return;
    const file = this.views.modelOf(editor.document.uri);
    const folder = this.uri && `${vscode.Uri.joinPath(this.uri, "..").path}/`;
    if (!folder || !file.path.startsWith(folder) || !/\.itmx$/i.test(file.path)) {
      this.select(file);
      return;
    }
    void this.noteModuleFile(file)
      .catch((error: unknown) => this.server.log.warn(messageOf(error)))
      .then(() => {
        if (vscode.window.activeTextEditor === editor) this.select(file);
      });
  }

  /** The full names of a module file's variables tell which submodel it is. */
  private async noteModuleFile(file: vscode.Uri): Promise<void> {
    const first = (await entriesOf(file)).find(
      ({ symbol }) => symbol.kind === vscode.SymbolKind.Variable,
    );
    const name = first ? await fullNameAt(file, first.symbol.selectionRange) : "";
    const { submodel } = split(name, await this.submodels());
    if (submodel) this.moduleFiles.set(file.toString(), submodel);
  }

  private touch(): void {
    this.knownSubmodels = undefined;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.changed.fire(), SETTLE_MS);
  }
}
