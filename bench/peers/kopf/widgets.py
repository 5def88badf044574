"""The benchmark's operator, written for kopf."""

import datetime

import kopf
from kubernetes_asyncio import client, config

WIDGETS = ("bench.trimtab.dev", "v1", "widgets")


@kopf.on.startup()
async def start(settings, memo, **_):
    settings.posting.enabled = False
    await config.load_kube_config()
    memo.api = client.ApiClient()


@kopf.on.cleanup()
async def stop(memo, **_):
    await memo.api.close()


@kopf.on.login()
def login(**arguments):
    return kopf.login_with_kubeconfig(**arguments)


@kopf.on.create(*WIDGETS)
@kopf.on.update(*WIDGETS)
async def reconcile(name, namespace, meta, spec, patch, memo, **_):
    child = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"text": spec["text"]}}
    kopf.append_owner_reference(child)
    await client.CoreV1Api(memo.api).patch_namespaced_config_map(
        name, namespace, child, field_manager="widgets", force=True, _content_type="application/apply-patch+yaml"
    )
    patch.status["conditions"] = [
        {
            "type": "Ready",
            "status": "True",
            "reason": "Ready",
            "message": "",
            "observedGeneration": meta["generation"],
            "lastTransitionTime": datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ"),
        }
    ]
