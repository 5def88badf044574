apiVersion: v2
name: worker
description: Background jobs that read from the database
version: 1.0.0
appVersion: "2.4.0"
