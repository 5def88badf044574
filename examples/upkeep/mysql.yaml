# Verrazzano's four MySQL repairs. Three restart the MySQL operator by deleting its Pod.
apiVersion: trimtab.dev/v1alpha1
kind: Remedy
metadata: { name: mysql-stuck-terminating }
spec:
  watch: { namespace: keycloak, selector: { matchLabels: { component: mysqld } } }
  symptom: { type: StuckTerminating, for: 2m }
  action:
    type: DeleteOtherPods
    pods: { namespace: mysql-operator, selector: { matchLabels: { name: mysql-operator } } }
---
apiVersion: trimtab.dev/v1alpha1
kind: Remedy
metadata: { name: mysql-readiness-gate }
spec:
  watch: { namespace: keycloak, selector: { matchLabels: { component: mysqld } } }
  symptom: { type: UnmetReadinessGate, for: 2m }
  action:
    type: DeleteOtherPods
    pods: { namespace: mysql-operator, selector: { matchLabels: { name: mysql-operator } } }
---
apiVersion: trimtab.dev/v1alpha1
kind: Remedy
metadata: { name: mysql-router-crash-loop }
spec:
  watch: { namespace: keycloak, selector: { matchLabels: { component: mysqlrouter } } }
  symptom: { type: CrashLoop, for: 0s }
  action: { type: DeletePod }
---
apiVersion: trimtab.dev/v1alpha1
kind: Remedy
metadata: { name: mysql-cluster-stuck-terminating }
spec:
  watch: { apiVersion: mysql.oracle.com/v2, kind: InnoDBCluster, namespace: keycloak, name: mysql }
  symptom: { type: StuckTerminating, for: 2m }
  action:
    type: DeleteOtherPods
    pods: { namespace: mysql-operator, selector: { matchLabels: { name: mysql-operator } } }
