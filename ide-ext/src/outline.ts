import * as vscode from "vscode";
import { ALL } from "./api";
import { nameOf } from "./files";
import type { ActiveModel } from "./model";
import { spaced, split } from "./names";
import { messageOf } from "./tasks";

const KINDS = [
  { kind: "stock", label: "Stocks", icon: "primitive-square" },
  { kind: "flow", label: "Flows", icon: "arrow-right" },
  { kind: "aux", label: "Auxiliaries", icon: "circle-large-outline" },
  { kind: "constant", label: "Constants", icon: "symbol-number" },
  { kind: "table", label: "Graphical functions", icon: "graph-line" },
] as const;
/** A longer group starts closed. */
const SHORT_GROUP = 20;

interface Node extends Partial<vscode.TreeItem> {
  children?: () => Node[] | Promise<Node[]>;
}

/** The active model's variables, by kind. */
export class Outline implements vscode.TreeDataProvider<Node> {
  readonly onDidChangeTreeData: vscode.Event<void>;
  private readonly view: vscode.TreeView<Node>;

  constructor(
    context: vscode.ExtensionContext,
    private readonly model: ActiveModel,
  ) {
    this.onDidChangeTreeData = model.onDidChange;
    this.view = vscode.window.createTreeView("stockflow.outline", { treeDataProvider: this });
    context.subscriptions.push(this.view);
  }

  getTreeItem(node: Node): vscode.TreeItem {
    return Object.assign(new vscode.TreeItem(""), node);
  }

  async getChildren(node?: Node): Promise<Node[]> {
    if (!this.model.uri) return [];
    this.view.description = nameOf(this.model.uri);
    try {
      const nodes = node ? await node.children?.() : await this.top();
      this.view.message = undefined;
      return nodes ?? [];
    } catch (error) {
      this.view.message = messageOf(error);
      return [];
    }
  }

  private async top(): Promise<Node[]> {
    const submodels = (await this.model.submodels()).map((submodel) => ({
      id: `submodel ${submodel}`,
      label: spaced(submodel),
      iconPath: new vscode.ThemeIcon("package"),
      collapsibleState: vscode.TreeItemCollapsibleState.Collapsed,
      children: () => this.groups(submodel),
    }));
    return [...(await this.groups("")), ...submodels];
  }

  private async groups(submodel: string): Promise<Node[]> {
    const { Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
    const found = await Promise.all(
      KINDS.map(async (group) => {
        const request = { kind: group.kind, submodel, select: "full", limit: ALL } as const;
        return { ...group, all: (await this.model.ask("query", request)).variables ?? [] };
      }),
    );
    // Constants and graphical functions are also of a wider kind, and are listed only once.
    const kindOf = new Map(found.flatMap(({ kind, all }) => all.map(({ name }) => [name, kind])));
    return found.flatMap(({ kind, label, icon, all }) => {
      const nodes = all
        .filter(({ name }) => kindOf.get(name) === kind)
        .sort((a, b) => a.name.localeCompare(b.name))
        .map(({ name, units, doc }) => ({
          label: spaced(split(name, [submodel]).bare),
          description: units,
          tooltip: doc,
          iconPath: new vscode.ThemeIcon(icon),
          command: {
            command: "stockflow.revealVariable",
            title: "Show Equation",
            arguments: [name],
          },
        }));
      const group = {
        id: `${kind} ${submodel}`,
        label,
        description: String(nodes.length),
        collapsibleState: nodes.length > SHORT_GROUP ? Collapsed : Expanded,
        children: () => nodes,
      };
      return nodes.length > 0 ? [group] : [];
    });
  }
}
