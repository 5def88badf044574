apiVersion: v2
name: database
description: A StatefulSet, and the CRD with which others ask for a schema
version: 1.0.0
appVersion: "17.2"
