# The multifactor order serves any policy. Ann has used the site, so Bob overtakes her.
# expect bob start=600
# expect ann2 start=610
platform: {sites: [{name: a, nodes: 1}]}
batch: {policy: easy, order: multifactor, multifactor: {weights: {fair_share: 1000}}}
jobs:
  - {id: ann1, user: ann, runtime: 10m}
  - {id: ann2, user: ann, submit: 1, runtime: 10}
  - {id: bob, user: bob, submit: 2, runtime: 10}
