import * as vscode from "vscode";
import { isSame, openDocument, tabsOf } from "./files";
import type { Server } from "./server";
import { reporting } from "./tasks";

const STORAGE_KEY = "equationsViews";

/** The temporary listings that the server makes of XMILE files, and applies when they are saved. */
export class EquationsViews {
  /** Each view's model. */
  private readonly models: Map<string, string>;
  /** The views that are being saved only to pass their text on, not because the user asked. */
  private readonly passing = new Set<vscode.TextDocument>();

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly server: Server,
  ) {
    this.models = new Map(context.workspaceState.get<[string, string][]>(STORAGE_KEY, []));
    context.subscriptions.push(
      server.onDidChangeState(() => {
        if (server.state === "running") void reporting(() => this.renew());
      }),
      server.onDidSave((view) => {
        if (!this.passing.has(view)) void reporting(() => this.saveModelOf(view));
      }),
    );
    // A view that has only followed its model has nothing of the user's to save.
    server.afterEditOfSaved = (document) => this.passOn(document);
  }

  /** The model that a file is the view of, or else the file itself. */
  modelOf(uri: vscode.Uri): vscode.Uri {
    const model = this.models.get(uri.toString());
    return model ? vscode.Uri.parse(model) : uri;
  }

  /** VS Code's own command would be lost in a save that is only passing the text on. */
  async save(view: vscode.TextDocument): Promise<void> {
    await vscode.commands.executeCommand("workbench.action.files.save");
    await this.saveModelOf(view);
  }

  /** Moves a view's edits to its model, and leaves that unsaved if it is open. */
  async passOn(view: vscode.TextDocument): Promise<void> {
    if (!this.models.has(view.uri.toString())) return;
    this.passing.add(view);
    try {
      await view.save();
    } finally {
      this.passing.delete(view);
    }
  }

  async open(model: vscode.Uri): Promise<vscode.TextDocument> {
    const view = vscode.Uri.parse((await this.server.call("show_equations", model.toString())).uri);
    if (!isSame(view, model)) {
      this.models.set(view.toString(), model.toString());
      await this.context.workspaceState.update(STORAGE_KEY, [...this.models]);
    }
    return vscode.workspace.openTextDocument(view);
  }

  /** The server leaves an open model unsaved, but who saves its equations means to save it. */
  private async saveModelOf(view: vscode.TextDocument): Promise<void> {
    if (!this.models.has(view.uri.toString())) return;
    // Any answer shows that the view has been applied.
    await this.server.call("list_models", {});
    const model = openDocument(this.modelOf(view.uri));
    if (model?.isDirty) await model.save();
  }

  /** A new server does not know the old one's views, so saving them would change nothing. */
  private async renew(): Promise<void> {
    for (const [view, model] of [...this.models]) {
      const old = vscode.Uri.parse(view);
      const [tab] = tabsOf(old);
      this.models.delete(view);
      if (!tab) continue;
      const { isActive, isDirty, group } = tab;
      const fresh = await this.open(vscode.Uri.parse(model));
      if (isSame(fresh.uri, old)) continue;
      const place = { viewColumn: group.viewColumn, preview: false };
      if (isActive || isDirty) await vscode.window.showTextDocument(fresh, place);
      if (isDirty) {
        const unsaved = await vscode.workspace.openTextDocument(old);
        const edit = new vscode.WorkspaceEdit();
        edit.replace(fresh.uri, new vscode.Range(0, 0, fresh.lineCount, 0), unsaved.getText());
        if (!(await vscode.workspace.applyEdit(edit))) continue;
        await vscode.window.showTextDocument(unsaved, place);
        await vscode.commands.executeCommand("workbench.action.revertAndCloseActiveEditor");
      }
      await vscode.window.tabGroups.close(tabsOf(old));
    }
  }
}
