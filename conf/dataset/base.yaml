# The keys of every dataset.
source: tu
_target_: lrgnn.data.readers.tu.load_tu
inputs: graphs     # what the saved model reads
name: null
path: null
url: https://www.chrsmrrs.com/graphkerneldatasets
counts: null
by_diameter: null  # [a, b]: keep a graphs of diameter 5 and b of 14, as the classes
node_attributes: false  # of the TU format: use them beside the labels
column: null       # of a table: the examples; null: smiles or text
targets: []        # of a table: names or patterns; none: its only other column
features: []       # of a table: columns that describe the whole example, such as pH
categorical: []    # features whose numbers are categories
ignore: []         # columns and attributes to leave unread
keep: []           # attributes to use although they look like an id, or repeat the target
missing: null      # the numbers that mark a missing label; null: one that might is refused
directed: null     # messages know which way an edge points; null: if networkx or GraphML says so
positive: null     # of two classes; null: the higher number, or the affirming or rarer word
split: auto        # random, scaffold, or a table's column; auto: its column split, or else random
# what every split keeps together: copies, and the examples that share this column. false: nothing.
# auto: copies, except under protocol=paper.
group: auto
task: auto         # classification, multilabel or regression
# accuracy, balanced_accuracy, macro_f1, micro_f1, mcc, roc_auc, average_precision, rmse, mae, r2,
# spearman, or a function's dotted name; null: the task's usual one
metric: null
loader: null       # dataset=pyg: MODULE.CLASS
arguments: null    # dataset=pyg: for that class, beside root
overwrite: ${overwrite}  # dataset=pyg: replace a processed/ that is older than its raw files
transforms: {}     # +dataset.transforms.NAME._target_=: PyG transforms, in order
max_length: 256    # of a text, in tokens; the rest is cut
vocabulary: 50000  # the most words that a model knows
min_texts: 1       # it knows, and so quotes, only words that so many training texts have
vectors: null      # for words: a GloVe file, or a Hugging Face model's name or folder
vectors_only: false  # no learned embedding is added to the vectors
batch_size: auto   # auto: at most 128, by the number of the training graphs, their nodes and edges
search_hidden: 32

